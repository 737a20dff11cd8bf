#include "abi/copy_plan.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include <fmt/format.h>

namespace tenon::abi {
namespace {

using Steps = std::vector<CopyStep>;
using StepsRef = std::shared_ptr<const Steps>;

// A member's plan is spliced into its struct's up to this length, and called beyond it.
constexpr size_t longest_spliced_plan = 32;

// A step, and where its last byte ends on either side.
struct Reach {
  CopyStep step;
  uint64_t from_end;
  uint64_t to_end;
};

class Planner {
public:
  Planner(const Type& root, Rules from, Rules to) : from_(from), to_(to), path_(spelling(root)) {}

  struct Plan {
    std::vector<Reach> reaches;
    StepsRef steps;
  };

  const Plan& plan_for(const Layout& source, const Layout& target) {
    if (const auto found = plans_.find(&source); found != plans_.end())
      return found->second;
    std::vector<Reach> reaches;
    const TypeKind kind = source.type->kind;
    if (kind == TypeKind::Scalar || kind == TypeKind::Vector)
      reaches = plan_scalars(source, target);
    else if (kind == TypeKind::Array)
      reaches = plan_array(source, target);
    else
      reaches = plan_fields(source, target);

    // With its padding included, a value that stays as it is merges with its neighbours.
    if (reaches.size() == 1 && reaches[0].step.is_run() && source.size == target.size &&
        reaches[0].step.from == reaches[0].step.to)
      reaches[0] = run(source.size);

    Steps steps;
    for (const Reach& reach : reaches)
      steps.push_back(reach.step);
    Plan plan{std::move(reaches), std::make_shared<const Steps>(std::move(steps))};
    return plans_.emplace(&source, std::move(plan)).first->second;
  }

private:
  const Plan& plan_for_part(const Layout& source, const Layout& target, std::string_view step) {
    const size_t length = path_.size();
    path_ += step;
    const Plan& plan = plan_for(source, target);
    path_.resize(length);
    return plan;
  }

  static Reach run(uint64_t size) { return {{.size = size}, size, size}; }

  // One step that does all of a plan.
  static Reach call(const Plan& plan) {
    const Reach& last = plan.reaches.back();
    if (plan.reaches.size() == 1 && last.step.count == 1)
      return last;
    return {{.body = plan.steps}, last.from_end, last.to_end};
  }

  std::vector<Reach> plan_scalars(const Layout& source, const Layout& target) const {
    if (source.type->kind == TypeKind::Vector)
      return {run(source.stride * source.type->count)};
    if (source.size != target.size)
      refuse(fmt::format("a pointer takes {} bytes in one and {} in the other", source.size,
                         target.size));
    return {run(source.size)};
  }

  std::vector<Reach> plan_array(const Layout& source, const Layout& target) {
    const uint64_t count = source.type->count;
    const Plan& element = plan_for_part(*source.element, *target.element, "[]");
    if (count == 0 || element.reaches.empty())
      return {};
    if (count == 1)
      return element.reaches;
    Reach all = call(element);
    all.from_end += (count - 1) * source.stride;
    all.to_end += (count - 1) * target.stride;
    if (all.step.is_run() && source.stride == target.stride) {
      all.step.size = all.from_end - all.step.from;
    } else {
      all.step.count = count;
      all.step.from_stride = source.stride;
      all.step.to_stride = target.stride;
    }
    return {all};
  }

  std::vector<Reach> plan_fields(const Layout& source, const Layout& target) {
    std::vector<Reach> reaches;
    for (size_t index = 0; index < source.fields.size(); ++index) {
      const FieldLayout& from = source.fields[index];
      const FieldLayout& to = target.fields[index];
      const std::string& name = source.type->fields[index].name;
      const Plan& member = plan_for_part(*from.layout, *to.layout, name.empty() ? "" : "." + name);
      const bool spliced = member.reaches.size() <= longest_spliced_plan;
      for (Reach reach : spliced ? member.reaches : std::vector{call(member)}) {
        reach.step.from += from.offset;
        reach.from_end += from.offset;
        reach.step.to += to.offset;
        reach.to_end += to.offset;
        reaches.push_back(std::move(reach));
      }
    }
    if (source.type->kind == TypeKind::Union)
      std::ranges::sort(reaches, {}, [](const Reach& reach) { return reach.step.from; });
    return merge(reaches);
  }

  // The steps are in the source's order. Only those of a union can overlap.
  std::vector<Reach> merge(const std::vector<Reach>& reaches) const {
    std::vector<Reach> merged;
    for (const Reach& next : reaches) {
      if (merged.empty()) {
        merged.push_back(next);
        continue;
      }
      Reach& last = merged.back();
      const CopyStep& step = next.step;
      if (last.step.is_run() && step.is_run() &&
          step.from - last.step.from == step.to - last.step.to) {
        last.from_end = std::max(last.from_end, next.from_end);
        last.to_end = std::max(last.to_end, next.to_end);
        last.step.size = last.from_end - last.step.from;
      } else if (step.from >= last.from_end && step.to >= last.to_end) {
        merged.push_back(next);
      } else if (is_same_loop(last.step, step)) {
        if (step.count > last.step.count)
          last = next;
      } else {
        refuse("the members of a union move differently, and nothing says which one is in use");
      }
    }
    return merged;
  }

  static bool is_same_loop(const CopyStep& a, const CopyStep& b) {
    return std::tie(a.from, a.to, a.size, a.from_stride, a.to_stride, a.body) ==
           std::tie(b.from, b.to, b.size, b.from_stride, b.to_stride, b.body);
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw LayoutError(fmt::format("`{}` cannot be copied from {} rules to {} rules: {}", path_,
                                  name_of(from_), name_of(to_), cause));
  }

  Rules from_;
  Rules to_;
  std::string path_;
  std::unordered_map<const Layout*, Plan> plans_;
};

// A constant size turns the copy into a few moves.
template <uint64_t Size>
void copy_runs(const CopyStep& step, const uint8_t* from, uint8_t* to) {
  const uint64_t size = Size != 0 ? Size : step.size;
  const uint64_t from_stride = step.from_stride;
  const uint64_t to_stride = step.to_stride;
  for (uint64_t index = 0, count = step.count; index < count; ++index)
    std::memcpy(to + index * to_stride, from + index * from_stride, size);
}

void perform(const CopyStep& step, const uint8_t* source, uint8_t* target) {
  static constexpr std::array by_words = {copy_runs<0>, copy_runs<4>, copy_runs<8>, copy_runs<12>,
                                          copy_runs<16>};
  const uint8_t* from = source + step.from;
  uint8_t* to = target + step.to;
  if (!step.body) {
    by_words[step.size % 4 == 0 && step.size <= 16 ? step.size / 4 : 0](step, from, to);
    return;
  }
  for (uint64_t index = 0; index < step.count; ++index)
    for (const CopyStep& inner : *step.body)
      perform(inner, from + index * step.from_stride, to + index * step.to_stride);
}

} // namespace

CopyPlan::CopyPlan(const TypeRef& type, Rules from, Rules to) {
  const LayoutRef source = lay_out(type, from);
  const LayoutRef target = lay_out(type, to);
  source_size_ = source->size;
  target_size_ = target->size;
  source_stride_ = stride_of(*source, from);
  target_stride_ = stride_of(*target, to);
  steps_ = *Planner(*type, from, to).plan_for(*source, *target).steps;
}

void CopyPlan::apply(const void* source, void* target, uint64_t count) const {
  const auto* from = static_cast<const uint8_t*>(source);
  auto* to = static_cast<uint8_t*>(target);
  if (count != 0 && steps_.size() == 1 && steps_[0].is_run() && source_stride_ == target_stride_) {
    const CopyStep& only = steps_[0];
    std::memcpy(to + only.to, from + only.from, (count - 1) * source_stride_ + only.size);
    return;
  }

  // Step by step over a block that stays in the cache, so that the inner loops are tight.
  const uint64_t block = 1 + 8192 / std::max({source_stride_, target_stride_, uint64_t{1}});
  for (uint64_t first = 0; first < count; first += block) {
    const uint64_t end = std::min(first + block, count);
    for (const CopyStep& step : steps_) {
      if (step.is_run()) {
        perform({step.from, step.to, step.size, end - first, source_stride_, target_stride_},
                from + first * source_stride_, to + first * target_stride_);
      } else {
        for (uint64_t index = first; index < end; ++index)
          perform(step, from + index * source_stride_, to + index * target_stride_);
      }
    }
  }
}

} // namespace tenon::abi
