#include <algorithm>
#include <set>

#include "cli/build.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "cli/reports.h"
#include "cli/text.h"

namespace tenon::cli {
namespace {

struct NamedType {
  std::string name;
  abi::TypeRef type;
};

class Source {
public:
  Source(std::string path, std::string options)
      : path_(std::move(path)), options_(std::move(options)), text_(as_text(read_file(path_))) {}

  // The structs and unions that the kernels take, by value or by pointer.
  std::vector<NamedType> argument_types() const {
    const formats::BuildReply reply =
        describe_source(path_, {text_.begin(), text_.end()}, options_);
    report_build(path_, reply);
    std::vector<NamedType> types;
    std::set<std::string> seen;
    for (const abi::KernelAbi& kernel : reply.abi.kernels)
      for (const abi::Argument& argument : kernel.arguments)
        if (const abi::TypeRef& type = argument.type;
            type && !type->fields.empty() && seen.insert(spelling(*type)).second)
          types.push_back({spelling(*type), type});
    return types;
  }

  std::vector<NamedType> types_named(const std::vector<std::string>& names) const {
    const std::vector<abi::Field> together = probe(names);
    if (together.empty())
      argument_types(); // Reports what is wrong with the file itself.
    std::vector<NamedType> types;
    types.reserve(names.size());
    for (size_t index = 0; index < names.size(); ++index)
      types.push_back({names[index], together.empty() ? find(names[index]) : together[index].type});
    return types;
  }

private:
  // The compiler describes whatever a kernel's argument points to, so a kernel is added whose
  // argument holds all the types. Gives nothing if that does not build.
  std::vector<abi::Field> probe(const std::vector<std::string>& names) const {
    std::string text = text_ + "\n\nunion __tenon_types {\n";
    for (size_t index = 0; index < names.size(); ++index)
      text += fmt::format("__typeof__({}) __tenon_{};\n", names[index], index);
    text += "};\n__kernel void __tenon_probe(__global union __tenon_types* __tenon_all) {}\n";
    const formats::BuildReply reply =
        describe_source(path_, {text.begin(), text.end()}, options_ + " -w");
    const auto kernel =
        std::ranges::find(reply.abi.kernels, "__tenon_probe", &abi::KernelAbi::name);
    if (reply.outcome != formats::Outcome::Success || kernel == reply.abi.kernels.end())
      return {};
    const std::vector<abi::Field>& fields = kernel->arguments.at(0).type->fields;
    const bool described = fields.size() == names.size() && fields[0].name == "__tenon_0";
    return described ? fields : std::vector<abi::Field>();
  }

  abi::TypeRef find(const std::string& name) const {
    for (const char* tag : {"", "struct ", "union ", "enum "})
      if (const std::vector<abi::Field> found = probe({tag + name}); !found.empty())
        return found[0].type;
    std::string known;
    for (const NamedType& other : argument_types())
      known += fmt::format("{} {}", known.empty() ? "; its kernels take" : ",", other.name);
    fail("{} defines no type '{}' outside its functions{}", path_, name, known);
  }

  std::string path_;
  std::string options_;
  std::string text_;
};

std::vector<abi::Rules> parse_rules(const std::vector<std::string>& lists) {
  std::vector<abi::Rules> all;
  for (const std::string& list : lists) {
    for (const std::string& name : split(list, ',')) {
      const std::optional<abi::Rules> rules = abi::rules_named(name);
      if (!rules)
        fail("there is no rule set '{}'; there are {}", name, fmt::join(abi::rules_names, ", "));
      all.push_back(*rules);
    }
  }
  return all.empty() ? std::vector{abi::Rules::OpenCL} : all;
}

NamedLayout layout_of(const NamedType& named, abi::Rules rules) {
  try {
    return {named.name, rules, abi::lay_out(named.type, rules)};
  } catch (const abi::LayoutError& error) {
    return {named.name, rules, nullptr, error.what()};
  }
}

} // namespace

int layout_command(CommandLine& line) {
  std::string path;
  std::vector<std::string> names;
  std::vector<std::string> rule_lists;
  std::string emit;
  bool json = false;
  line.option("FILE", path, "OpenCL C source, or a header", Need::Required);
  line.option("--type", names, "A type; repeatable (default: the structs that the kernels take)");
  line.option("--rules", rule_lists, "A rule set (default: opencl); several show side by side");
  line.flag("--json", json, "Print JSON");
  line.choice("--emit", emit, {"c", "numpy"}, "Print a C header or a Python module with dtypes");
  const BuildOptions options(line);
  line.footer(fmt::format("Rule sets: {}.", fmt::join(abi::rules_names, ", ")));
  line.parse();

  const std::vector<abi::Rules> rule_sets = parse_rules(rule_lists);
  if (!emit.empty() && (json || rule_sets.size() > 1))
    fail("--emit takes one rule set, and no --json");
  const Source source(path, options.text());
  const std::vector<NamedType> types =
      names.empty() ? source.argument_types() : source.types_named(names);
  if (types.empty())
    fail("no kernel of {} takes a struct or a union; name a type with --type", path);

  std::vector<NamedLayout> layouts;
  for (const NamedType& type : types)
    for (const abi::Rules rules : rule_sets)
      layouts.push_back(layout_of(type, rules));
  const auto refused = std::ranges::find(layouts, nullptr, &NamedLayout::layout);
  const bool is_list = names.size() != 1 || rule_sets.size() != 1;
  if (json && is_list)
    print_json(layouts); // With the refusals, so that one of them does not hide the rest.
  if (refused != layouts.end())
    fail("{}", refused->refusal);

  if (emit == "c") {
    print_c_header(layouts);
  } else if (emit == "numpy") {
    print_numpy_module(layouts);
  } else if (!json) {
    for (size_t first = 0; first < layouts.size(); first += rule_sets.size()) {
      fmt::print("{}", first == 0 ? "" : "\n");
      print_byte_map(std::span(layouts).subspan(first, rule_sets.size()));
    }
  } else if (!is_list) {
    print_json(layouts.front());
  }
  return 0;
}

} // namespace tenon::cli
