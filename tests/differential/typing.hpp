// The rules of docs/semantics.md for types, written again so that the fuzzer does not share weft's.
#pragma once

#include <span>

#include "tests/differential/case.hpp"

namespace test::fuzz {

enum class Kind : std::uint8_t { boolean, integer, floating, complex };

Kind kind_of(DType dtype);
/// The type that arithmetic on `dtype` happens in.
DType held_in(DType dtype);
/// What source text computes in. Unlike a fusion, it does not wrap at 4 bits.
DType computed_in(DType dtype);
/// For a complex type that of its parts, and for any other itself.
DType part_of(DType dtype);
bool converts(DType from, DType to);

/// What an integer becomes where it must become a float.
DType usual_float_of(const Case& made);

/// Of tensors and scalars together. Nothing where weft has no such type.
std::optional<DType> promoted(std::span<const Node* const> operands, DType usual_float);

/// Sets the dtype and the common type of a node that has operands. False if weft would refuse it.
bool assign_types(Node& node, const std::vector<Node>& earlier, DType usual_float);

}  // namespace test::fuzz
