#include "link/loaded_image.h"

#include <fstream>

#include "../error_of.h"

namespace tenon::link {
namespace {

std::string permissions_at(const void* place) {
  const auto address = reinterpret_cast<uintptr_t>(place);
  std::ifstream maps("/proc/self/maps");
  uintptr_t first = 0;
  uintptr_t end = 0;
  char dash = 0;
  for (std::string rest; maps >> std::hex >> first >> dash >> end && std::getline(maps, rest);)
    if (first <= address && address < end)
      return rest.substr(1, 3);
  return "unmapped";
}

uint64_t word_at(const void* place) {
  uint64_t word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

// entry() returns the constant `answer` plus the address of `fixed`; `slot` holds that of `moving`.
Image sample() {
  const Bytes code = {0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, // mov rax, fixed
                      0x48, 0x03, 5, 0, 0, 0, 0,          // add rax, [rip + answer]
                      0xc3};
  return {
      .segments = {{Bytes(16), 8, Access::ReadWrite},
                   {code, 16, Access::ReadExecute},
                   {{42, 0, 0, 0, 0, 0, 0, 0}, 65536, Access::Read}},
      .symbols = {{"entry", 1}, {"answer", 2}, {"slot", 0, 8, 8}, {"fixed"}, {"moving"}, {"idle"}},
      .relocations = {{3, 1, 0, 16}, {1, 1, -4, 13 * 8, 32, Part::Whole, true}, {4, 0, 1, 64}}};
}

std::optional<uint64_t> resolve(std::string_view name) {
  EXPECT_NE(name, "idle");
  return name == "fixed" ? 1000 : 2000;
}

// UBSan would look for a signature before the function, where nothing may be mapped.
[[maybe_unused, clang::no_sanitize("function")]] uint64_t call(void* function) {
  return reinterpret_cast<uint64_t (*)()>(function)();
}

TEST(LoadedImage, AlignsLinksAndProtects) {
  const void* entry = nullptr;
  {
    LoadedImage first(sample(), resolve);
    const LoadedImage image = std::move(first);
    entry = image.address_of("entry");
    EXPECT_EQ(permissions_at(entry), "r-x");
    EXPECT_EQ(permissions_at(image.address_of("answer")), "r--");
    EXPECT_EQ(permissions_at(image.address_of("slot")), "rw-");
    EXPECT_EQ(reinterpret_cast<uintptr_t>(image.address_of("answer")) % 65536, 0U);
    EXPECT_EQ(word_at(image.address_of("slot")), 2001U);
#ifdef __x86_64__
    EXPECT_EQ(call(image.address_of("entry")), 1042U);
#endif
  }
  EXPECT_NE(permissions_at(entry), "r-x");
}

TEST(LoadedImage, BindsAgainOnlyInWritableSegments) {
  LoadedImage image(sample(), resolve);
  image.rebind(image.plan().id_of("moving"), 5000);
  EXPECT_EQ(word_at(image.address_of("slot")), 5001U);
  EXPECT_ERROR(LinkError, image.rebind(image.plan().id_of("fixed"), 1), "'fixed' cannot be bound");
  EXPECT_ERROR(LinkError, image.rebind(image.plan().id_of("slot"), 1), "the image defines it");
}

TEST(LoadedImage, NamesWhatIsWrong) {
  EXPECT_ERROR(LinkError, LoadedImage{sample()}, "nothing is bound to 'fixed', 'moving'");
  EXPECT_ERROR(LinkError, LoadedImage(sample(), resolve).address_of("fixed"), "imports 'fixed'");

  Image image = sample();
  image.symbols[2].size = UINT64_MAX;
  EXPECT_ERROR(LinkError, LoadedImage(image, resolve), "'slot' lies outside");
  image = sample();
  image.segments[0].alignment = 24;
  EXPECT_ERROR(LinkError, LoadedImage(image, resolve), "alignment 24");
  EXPECT_NO_THROW(LoadedImage{Image{}});
}

} // namespace
} // namespace tenon::link
