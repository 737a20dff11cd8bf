#include "runtime/lock.h"

#include <pthread.h>

namespace tenon::runtime {

std::mutex& runtime_mutex() {
  static constinit std::mutex mutex;
  const auto unlock = [] { mutex.unlock(); };
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, unlock, unlock);
  return mutex;
}

} // namespace tenon::runtime
