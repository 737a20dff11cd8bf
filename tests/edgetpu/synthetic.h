// Builds packages and models, right or wrong.
#pragma once

#include <string>
#include <vector>

#include "formats/edgetpu/model.h"

namespace tenon::edgetpu {

// As the file has them, so that a test can put in anything.
struct StoredField {
  int16_t kind = 0;
  std::string layer;
  int32_t batch = 0;
  int16_t half = 0;
  int32_t bit_offset = 0;
};

struct StoredChunk {
  Bytes code;
  std::vector<StoredField> fields;
};

// It gets one hint of each kind; the transfer is of `transferred`.
struct StoredExecutable {
  int16_t type = 0;
  int32_t batch_size = 1;
  int32_t scratch_size = 0;
  Bytes parameters;
  std::vector<Layer> inputs;
  std::vector<Layer> outputs;
  std::vector<StoredChunk> chunks;
  StoredField transferred = {.kind = 2};
  int32_t sent_chunk = 0;
  uint32_t copies_of_chunks = 1; // They share their bytes.
};

Bytes package_of(const std::vector<StoredExecutable>& executables, int32_t chip_id = 0);

// An operator of another kind, and then one Edge TPU operator for each package.
Bytes model_of(const std::vector<Bytes>& packages);

// Everything that was read from a file, for comparing.
std::string fingerprint(const Model& model);

// How many prefixes are accepted; fails the test if one reads differently from the whole.
size_t check_every_prefix(ByteView file);

} // namespace tenon::edgetpu
