version: "2"
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    gocritic:
      # Both fire on the code that cgo generates.
      disabled-checks: [dupSubExpr, underef]
    misspell:
      ignore-rules: [cancelled, cancelling]
  exclusions:
    presets: [std-error-handling]
    rules:
      # A deferred Free is like a deferred Close.
      - linters: [errcheck]
        source: 'defer \w+\.Free\(\)'
      # cgo names an export's parameters in C, where only one can be blank.
      - linters: [revive]
        path: cmd/libcuda/
        text: unused-parameter
formatters:
  enable: [gofmt]
