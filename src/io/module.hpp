// A format whose third-party library is slow to load keeps the code that calls it in a module,
// which is loaded on first use.
//
// The sources in src/io/NAME/module become the module NAME (see io.cmake). They may call anything
// in the library. The library calls them only through a struct of function pointers, which both
// sides include and the module fills: `extern "C" const Table voxmill_module{...};`.
#pragma once

#include "core/module.hpp"

namespace voxmill::io {

/// The table of the module that `Table::kModule` names.
template <class Table>
const Table& loaded() {
  static const Table& table = *static_cast<const Table*>(os::load_module(Table::kModule));
  return table;
}

}  // namespace voxmill::io
