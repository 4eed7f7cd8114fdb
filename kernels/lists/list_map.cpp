#include "kernels/lists/batch_launches.hpp"
#include "kernels/lists/over_lists.hpp"
#include "kernels/map/work.hpp"

namespace weft::detail {
namespace {

class ListMap final : public OverLists<MapWork> {
 public:
  ListMap(const MapProvider& provider, const Request& request)
      : OverLists(provider, request), whole_(make_problem(sets_.whole())) {
    const DType promoted = provider.check_types(whole_, request);
    sets_.for_each(whole_, make_problem,
                   [&](const Problem& set) { add(request, set, promoted, true); });
    for (Group& group : groups_) {
      group.launches =
          write_map_batch(group.batch, group.first.problem(), group.first.plan(), target_);
    }
  }

  bool is_empty() const override { return sets_.elements() == 0; }

  void start(const Launcher& launcher, std::byte* workspace) const override {
    if (on_cpu()) {
      sets_.for_each(whole_, make_problem, [&](const Problem& set) { alone_[0].run_on_cpu(set); });
      return;
    }
    for (const Group& group : groups_) {
      for (const StoredLaunch& launch : group.launches) {
        launcher.start(group.first.code().kernel, launch);
      }
    }
    for (const MapWork& work : alone_) {
      work.start(launcher, workspace);
    }
  }

  void describe(const Caption& caption, PlanFacts& facts) const override {
    describe_sets(caption, 0, facts);
    const auto explain_first = [&](const MapWork& first, i64 sets, std::string_view how) {
      facts.explanation += explain_map(text_of("{} {}, the first", counted(sets, "set"), how),
                                       caption, first.problem(), first.plan(), target_);
    };
    for (const Group& group : groups_) {
      explain_first(group.first, group.batch.sets(), "in a batch");
    }
    if (!on_cpu() && !alone_.empty()) {
      explain_first(alone_[0], std::ssize(alone_), "alone");
    }
    facts.add_bytes(caption);
  }

 private:
  Problem whole_;
};

}  // namespace

WorkPointer MapWork::over_lists(const MapProvider& provider, const Request& request) {
  return request.make<ListMap>(provider, request);
}

}  // namespace weft::detail
