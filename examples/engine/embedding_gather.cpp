// Looks up each token's row of an embedding table, with a lambda.
#include "engine.hpp"

namespace {

struct Copy {
  WEFT_FN weft::bf16 operator()(weft::bf16 value) const { return value; }
};

}  // namespace

void embedding_gather(Harness& harness) {
  const std::int64_t tokens = harness.scaled(32768) - (harness.is_odd() ? 3 : 0);
  const std::int64_t words = harness.scaled(152064);
  const std::int64_t width = harness.is_odd() ? 3585 : 3584;
  const std::vector<std::int64_t> word_of = Harness::distinct(tokens, words);
  const weft::View ids = harness.integers(word_of);
  const weft::View table = harness.random(weft::DType::bf16, {words, width});
  const weft::View rows = harness.output(weft::DType::bf16, {tokens, width});

  const auto gather = [&] {
    weft::map(harness.stream(), weft::out(rows), weft::in(indexed(table, 0, ids)), Copy{});
  };
  gather();

  const std::vector<float> found = harness.read(rows);
  const auto* embeddings = harness.initial<weft::bf16>(table);
  Harness::for_each(tokens, [&](std::int64_t token) {
    for (std::int64_t i = 0; i < width; ++i) {
      harness.expect(found[(token * width) + i], embeddings[(word_of[token] * width) + i],
                     weft::DType::f32, 0);
    }
  });
  harness.report("embedding_gather", {}, 4 * rows.size(), gather);
}
