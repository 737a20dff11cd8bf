// Between rows, one for each lane as they lie in memory, and columns, one vector for each member.
#pragma once

#include "compiler/targets/cpu/vectorizer/lanes.h"

namespace tenon::compiler::cpu {

// Whether rows of this type go through 128-bit pieces, which x86 shuffles cheaply.
bool suits_transposition(const llvm::FixedVectorType& row);

// There is one address for each lane of a part.
Parts load_rows(LaneBuilder& builder, llvm::FixedVectorType* row,
                llvm::ArrayRef<llvm::Value*> addresses);
void store_rows(LaneBuilder& builder, llvm::ArrayRef<llvm::Value*> columns,
                llvm::ArrayRef<llvm::Value*> addresses);

} // namespace tenon::compiler::cpu
