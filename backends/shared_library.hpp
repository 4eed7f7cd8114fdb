#pragma once

#include <string>
#include <string_view>

// Quotes a function's name after a vendor's header has renamed it to its versioned symbol.
#define WEFT_SYMBOL_NAME(name) #name

namespace weft::detail {

/// A library opened at run time. It stays open until `close`, since its code may run at exit.
class SharedLibrary {
 public:
  /// If the library cannot be opened, the error calls it `what` and says why.
  SharedLibrary(std::string_view what, const std::string& path);

  /// Returns the symbol's address, or throws if the library has no such symbol.
  void* symbol(const char* name) const;

  /// Returns null if the library has no such symbol.
  void* find(const char* name) const;

  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(symbol(name));
  }

  /// Returns the path of the file that was opened.
  std::string path() const;

  /// Closes the library. None of its symbols may be used after this.
  void close() const;

 private:
  void* handle_ = nullptr;
};

}  // namespace weft::detail
