#pragma once

#include <type_traits>

namespace tenon::runtime {

template <class Signature>
class FunctionRef;

// A callable that someone else owns. Unlike std::function, it never allocates.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
public:
  template <class Callable>
    requires(!std::is_same_v<Callable, FunctionRef>)
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* self, Args... arguments) -> Result {
          return (*static_cast<const Callable*>(self))(arguments...);
        }) {}

  Result operator()(Args... arguments) const { return call_(callable_, arguments...); }

private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

} // namespace tenon::runtime
