#include "cli/data/array.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "cli/failure.h"

namespace tenon::cli {
namespace {

using abi::Layout;
using abi::Scalar;
using abi::TypeKind;
using Dimensions = std::span<const uint64_t>;

// The dimensions that a type's arrays and lanes give it, and what they are made of.
struct Tensor {
  Shape shape;
  const Layout* base; // A scalar, a vector (meaning its lanes), a struct or a union.

  explicit Tensor(const Layout& layout) : base(&layout) {
    for (; base->type->kind == TypeKind::Array; base = base->element.get())
      shape.push_back(base->type->count);
    if (base->type->kind == TypeKind::Vector)
      shape.push_back(base->type->count);
  }

  bool is_record() const { return base->type->is_record(); }
  bool has_spare_lane() const { return base->type->kind == TypeKind::Vector && shape.back() == 3; }
};

bool holds(const Dtype& dtype, Scalar scalar) {
  const Dtype wanted = scalar_dtype(scalar);
  return dtype.size == wanted.size && (dtype.kind == wanted.kind || dtype.kind == 'b');
}

// By their names if each lane has one, such as `y` or `s1`, and otherwise in order.
std::vector<const DtypeField*> fields_of_lanes(const Dtype& record, uint64_t lanes) {
  std::vector<const DtypeField*> named;
  std::vector<const DtypeField*> in_order;
  for (uint64_t lane = 0; lane < lanes; ++lane) {
    const auto found = std::ranges::find_if(record.fields, [&](const DtypeField& field) {
      return field.name == fmt::format("s{:x}", lane) ||
             (lane < 4 && field.name == std::string_view("xyzw").substr(lane, 1));
    });
    if (found != record.fields.end())
      named.push_back(&*found);
    in_order.push_back(&record.fields[lane]);
  }
  return named.size() == lanes ? named : in_order;
}

// How one element of a file becomes one of the kernel's: a list of runs of numbers.
class Conversion {
public:
  Conversion(const Layout& layout, const Dtype& dtype, Dimensions shape) {
    match(layout, {dtype, shape, 0, 0, ""});
  }

  bool changes_nothing(uint64_t size) const {
    return runs_.size() == 1 && runs_[0].size == size && runs_[0].swapped == 1;
  }

  void apply(uint8_t* to, const uint8_t* from) const {
    for (const Run& run : runs_) {
      std::memcpy(to + run.to, from + run.from, run.size);
      for (uint64_t at = run.to; run.swapped > 1 && at < run.to + run.size; at += run.swapped)
        std::reverse(to + at, to + at + run.swapped);
    }
  }

private:
  struct Run {
    uint64_t to, from, size;
    uint64_t swapped; // The size of the units whose bytes are reversed.
  };

  struct Source {
    const Dtype& dtype;
    Dimensions shape;
    uint64_t to, from;
    std::string path;

    std::string subject() const {
      return path.empty() ? "it" : fmt::format("its field '{}'", path.substr(1));
    }
  };

  void add(const Source& source, uint64_t size, uint64_t unit) {
    const Run run{source.to, source.from, size, source.dtype.is_big_endian ? unit : 1};
    Run* last = runs_.empty() ? nullptr : &runs_.back();
    if (last != nullptr && last->to + last->size == run.to && last->from + last->size == run.from &&
        last->swapped == run.swapped)
      last->size += size;
    else
      runs_.push_back(run);
  }

  void match(const Layout& layout, const Source& source) {
    const abi::Type& type = *layout.type;
    if (type.kind == TypeKind::Vector)
      return match_vector(type, source);
    if (type.kind != TypeKind::Array) {
      require_shape(source.shape.empty(), type, source);
      return type.kind == TypeKind::Scalar ? match_numbers(type.scalar, 1, source)
                                           : match_fields(layout, source);
    }
    require_shape(!source.shape.empty() && source.shape[0] == type.count, type, source);
    const Dimensions inner = source.shape.subspan(1);
    const uint64_t step = source.dtype.size * element_count({inner.begin(), inner.end()});
    for (uint64_t i = 0; i < type.count; ++i)
      match(*layout.element, {source.dtype, inner, source.to + i * layout.stride,
                              source.from + i * step, source.path});
  }

  static void require_shape(bool fits, const abi::Type& type, const Source& source) {
    if (!fits)
      fail("{} has {} in the shape {} where the kernel wants one {}", source.subject(),
           dtype_name(source.dtype), shape_text({source.shape.begin(), source.shape.end()}),
           abi::spelling(type));
  }

  void match_numbers(Scalar scalar, uint64_t count, const Source& source) {
    if (!holds(source.dtype, scalar))
      fail("{0} holds {1}, and the kernel wants {2}, which NumPy calls {3}; "
           "convert it with .astype('{3}')",
           source.subject(), dtype_name(source.dtype), abi::name_of(scalar),
           dtype_name(scalar_dtype(scalar)));
    add(source, count * source.dtype.size, source.dtype.size);
  }

  void match_vector(const abi::Type& type, const Source& source) {
    const auto fits = [&](uint64_t lanes) {
      return lanes == type.count || (type.count == 3 && lanes == 4);
    };
    const Dtype& dtype = source.dtype;
    if (source.shape.empty() && fits(dtype.fields.size())) { // As PyOpenCL's vectors are.
      const std::vector<const DtypeField*> fields = fields_of_lanes(dtype, type.count);
      for (uint64_t lane = 0; lane < type.count; ++lane) {
        const DtypeField& field = *fields[lane];
        require_shape(field.shape.empty(), type, source);
        match_numbers(type.scalar, 1,
                      {field.dtype,
                       {},
                       source.to + lane * abi::size_of(type.scalar),
                       source.from + field.offset,
                       source.path + "." + field.name});
      }
    } else if (source.shape.empty() && dtype.kind == 'c' && type.count == 2) {
      match_complex(type, source);
    } else {
      require_shape(source.shape.size() == 1 && fits(source.shape[0]), type, source);
      match_numbers(type.scalar, type.count, source);
    }
  }

  void match_complex(const abi::Type& type, const Source& source) {
    const Dtype lane = scalar_dtype(type.scalar);
    const Dtype wanted{'c', 2 * lane.size};
    const bool has_complex_dtype = lane.kind == 'f' && lane.size >= 4;
    if (!has_complex_dtype || source.dtype.size != wanted.size)
      fail("{} holds {}, and the kernel wants {}{}", source.subject(), dtype_name(source.dtype),
           abi::spelling(type),
           has_complex_dtype ? fmt::format("; convert it with .astype('{}')", dtype_name(wanted))
                             : "");
    add(source, wanted.size, lane.size);
  }

  void match_fields(const Layout& layout, const Source& source) {
    if (source.dtype.fields.empty())
      fail("{} holds {}, and the kernel wants records with the fields of {}", source.subject(),
           dtype_name(source.dtype), abi::spelling(*layout.type));
    if (const std::string missing = match_named_fields(layout, source); !missing.empty())
      fail("{} has no field '{}', which {} has", source.subject(), missing,
           abi::spelling(*layout.type));
  }

  // The name of a field that the file lacks, if there is one. A union needs any one member.
  std::string match_named_fields(const Layout& layout, const Source& source) {
    std::string missing;
    bool has_any = false;
    for (size_t i = 0; i < layout.fields.size(); ++i) {
      const abi::FieldLayout& field = layout.fields[i];
      std::string absent = layout.type->fields[i].name;
      const uint64_t to = source.to + field.offset;
      const auto found = std::ranges::find(source.dtype.fields, absent, &DtypeField::name);
      if (absent.empty()) {
        absent =
            match_named_fields(*field.layout, {source.dtype, {}, to, source.from, source.path});
      } else if (found != source.dtype.fields.end()) {
        match(*field.layout, {found->dtype, found->shape, to, source.from + found->offset,
                              source.path + "." + std::exchange(absent, "")});
      }
      has_any |= absent.empty();
      missing = missing.empty() ? absent : missing;
    }
    return layout.type->kind == TypeKind::Union && has_any ? "" : missing;
  }

  std::vector<Run> runs_;
};

abi::LayoutRef layout_of(const Dtype& dtype) {
  for (auto scalar = static_cast<uint8_t>(Scalar::I8); scalar < uint8_t(Scalar::Pointer); ++scalar)
    if (holds(dtype, Scalar{scalar}))
      return scalar_layout(Scalar{scalar});
  fail("it holds {}, and a pointer of no known type takes plain numbers", dtype_name(dtype));
}

Dtype dtype_of(const Tensor& tensor);

void add_fields(const Layout& layout, uint64_t offset, Dtype& record) {
  const auto largest = std::ranges::max_element(
      layout.fields, {}, [](const abi::FieldLayout& field) { return field.layout->size; });
  for (size_t i = 0; i < layout.fields.size(); ++i) {
    const abi::FieldLayout& field = layout.fields[i];
    const std::string& name = layout.type->fields[i].name;
    if (layout.type->kind == TypeKind::Union && &field != &*largest)
      continue;
    if (name.empty()) {
      add_fields(*field.layout, offset + field.offset, record);
      continue;
    }
    Tensor tensor(*field.layout);
    if (tensor.has_spare_lane() && tensor.shape.size() > 1) // A field's array has no gaps.
      tensor.shape.back() = 4;
    record.fields.push_back({name, offset + field.offset, dtype_of(tensor), tensor.shape});
  }
}

Dtype dtype_of(const Tensor& tensor) {
  if (!tensor.is_record())
    return scalar_dtype(tensor.base->type->scalar);
  Dtype record{.size = tensor.base->size};
  add_fields(*tensor.base, 0, record);
  return record;
}

} // namespace

abi::LayoutRef scalar_layout(Scalar scalar) {
  return abi::lay_out(std::make_shared<const abi::Type>(abi::Type{.scalar = scalar}));
}

Dtype scalar_dtype(Scalar scalar) {
  constexpr std::string_view kinds = "biuiuiuiufffu"; // In the order of abi::Scalar.
  return {kinds[static_cast<size_t>(scalar)], abi::size_of(scalar)};
}

Array from_npy(NpyArray file, abi::LayoutRef element) {
  Array array{element ? std::move(element) : layout_of(file.dtype)};
  const Layout& layout = *array.element;
  const Tensor tensor(layout);
  size_t inner_rank = tensor.shape.size();
  if (tensor.base->type->kind == TypeKind::Vector) {
    const uint64_t lanes = tensor.shape.back();
    if (!file.dtype.fields.empty() || file.dtype.kind == 'c') {
      --inner_rank;
    } else if (inner_rank == 1 && file.shape.size() == 1 && lanes != 3 &&
               file.shape[0] % lanes == 0) {
      array.is_flat = true;
      file.shape = {file.shape[0] / lanes, lanes};
    }
  }
  const auto inner = Dimensions(file.shape).last(std::min(inner_rank, file.shape.size()));
  array.shape.assign(file.shape.begin(), file.shape.end() - std::ssize(inner));
  const uint64_t count = element_count(array.shape);
  const uint64_t size = checked_product(count, layout.size);
  if (count == 0 || file.data.empty())
    fail("it is an empty array");

  const Conversion conversion(layout, file.dtype, inner);
  if (size == file.data.size() && conversion.changes_nothing(layout.size)) {
    array.data = std::move(file.data);
    return array;
  }
  array.data.resize(size);
  const uint64_t step = file.data.size() / count;
  for (uint64_t i = 0; i < count && size != 0; ++i)
    conversion.apply(&array.data[i * layout.size], &file.data[i * step]);
  return array;
}

NpyArray to_npy(const Array& array) {
  const Tensor tensor(*array.element);
  NpyArray file{dtype_of(tensor), array.shape};
  file.shape.insert(file.shape.end(), tensor.shape.begin(), tensor.shape.end());
  if (array.is_flat)
    file.shape = {element_count(file.shape)};
  if (!tensor.has_spare_lane()) {
    file.data = array.data;
    return file;
  }
  for (auto vector = array.data.begin(); vector != array.data.end(); vector += 4 * file.dtype.size)
    file.data.insert(file.data.end(), vector, vector + 3 * file.dtype.size);
  return file;
}

} // namespace tenon::cli
