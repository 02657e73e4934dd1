// Loops that are unrolled at compile time, whose index is a constant in the body.
//
// There is no include guard, because an inlined function must be compiled for the same instruction set as its caller.
// Include <utility> first; then this, inside a namespace, with SHEAF_BUTTERFLY defined as the attributes of an inlined
// function.

template <int I>
struct Index {
  static constexpr int kValue = I;
};

template <int N>
using Indices = std::make_integer_sequence<int, N>;

// Calls body(Index<0>) to body(Index<N - 1>). The compiler optimises a body again at each level of inlining, so the
// largest ones take the first form.
template <class Body, int... Is>
SHEAF_BUTTERFLY void unrolled(std::integer_sequence<int, Is...> /*indices*/, const Body& body) {
  (body(Index<Is>{}), ...);
}

template <int N, class Body>
SHEAF_BUTTERFLY void unrolled(const Body& body) {
  unrolled(Indices<N>{}, body);
}
