version: "2"
run:
  build-tags: [e2e, slow]
linters:
  default: standard
  enable: [bodyclose, errorlint, gocognit, misspell, nilerr, revive, unparam]
  settings:
    gocognit:
      min-complexity: 30
  exclusions:
    generated: strict
    rules:
      # A deferred Close has nobody to tell. Code that writes checks Close where it finishes.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)'
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
