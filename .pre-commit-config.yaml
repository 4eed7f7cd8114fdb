# The hooks run the tools on the path, as CI does. CONTRIBUTING.md says how to install them.
repos:
  - repo: local
    hooks:
      - id: clang-format
        name: clang-format
        language: system
        entry: clang-format-19 -i
        files: \.[ch]pp$
      - id: ruff-check
        name: ruff check
        language: system
        entry: ruff check --fix
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        language: system
        entry: ruff format
        types_or: [python, pyi]
      - id: shellcheck
        name: shellcheck
        language: system
        entry: shellcheck --external-sources
        files: ^(\.ci|ci|scripts)/[^.]+$
      - id: includes
        name: direction of includes
        language: script
        entry: .ci/check_includes.py
        files: \.(cpp|hpp|inl|cu)$
