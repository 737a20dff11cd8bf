#pragma once

#include <mutex>

namespace tenon::runtime {

// The runtime lock guards what Tenon's own threads share with the host's: the graph of events,
// and a few small tables. It is held for a few steps a command, and across fork, so that a child
// finds all of that whole.
//
// Lock order: a program's or a kernel's mutex, then this one, then those of the threads that work
// is posted to. No callback runs, and no OpenCL object is destroyed, while it is held.
std::mutex& runtime_mutex();

} // namespace tenon::runtime
