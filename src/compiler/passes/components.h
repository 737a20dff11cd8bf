#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace tenon::compiler {

// Clang compiles `v->x = a` and `v->yz = b` into a load and a store of the whole vector, which
// would undo another work-item's write to a neighbouring component. Afterwards, outside private
// memory, only the named components are stored. It needs the function as Clang left it.
void narrow_component_stores(llvm::Function& function);

// Likewise, reading `v->x` or `v->yz` in local memory then reads only those components, so that it
// does not look like a race with a write to the others.
void narrow_component_loads(llvm::Function& function);

} // namespace tenon::compiler
