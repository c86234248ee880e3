// Compiles only if libraries.h agrees with NVIDIA's headers.

#include <cusparse.h>
#include <cusparseLt.h>

#include <type_traits>

#include "../libraries.h"

// Two types travel alike if they have one size, and are pointers of one depth or integers.
// Our void pointers stand for NVIDIA's handles, which are pointers too.
template <class Ours, class Theirs>
constexpr bool alike() {
  using Target = std::remove_cv_t<std::remove_pointer_t<Ours>>;
  if constexpr (std::is_pointer_v<Ours> != std::is_pointer_v<Theirs> || sizeof(Ours) != sizeof(Theirs)) return false;
  else if constexpr (!std::is_pointer_v<Ours> || std::is_void_v<Target>) return !std::is_floating_point_v<Theirs>;
  else if constexpr (std::is_same_v<Target, sp_object>)
    return sizeof(sp_object) >= sizeof(*Theirs()) && alignof(sp_object) >= alignof(std::remove_pointer_t<Theirs>);
  else return alike<Target, std::remove_pointer_t<Theirs>>();
}

template <class R, class... Ours, class S, class... Theirs>
constexpr bool agree(R (*)(Ours...), S (*)(Theirs...)) {
  return alike<R, S>() && (alike<Ours, Theirs>() && ...);
}

#define CHECK_FUNCTION(result, name, parameters) static_assert(agree((result(*) parameters) nullptr, name), #name);
SP_CUSPARSE(CHECK_FUNCTION)
SP_CUSPARSELT(CHECK_FUNCTION)

#define CHECK_CONSTANT(name, value) static_assert(name == value, #name);
SP_CONSTANTS(CHECK_CONSTANT)

static_assert(!agree((int (*)(void *, int)) nullptr, cusparseSetStream), "the check can fail");
