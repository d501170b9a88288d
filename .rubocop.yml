AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false
  Exclude: ["build/**/*", ".venv/**/*"]

Layout/LineLength:
  Max: 100

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

# Ruby 3.1 cannot forward an anonymous block from a method with keywords.
Naming/BlockForwarding:
  Enabled: false

Naming/VariableNumber:
  Enabled: false

Metrics/ParameterLists:
  CountKeywordArgs: false

Metrics/MethodLength:
  Max: 20

Metrics/AbcSize:
  Max: 25
  Exclude: ["tests/**/*"]

Metrics/CyclomaticComplexity:
  Max: 10

Metrics/PerceivedComplexity:
  Max: 10

Metrics/ClassLength:
  Exclude: ["tests/**/*"]

Style/Documentation:
  Exclude: ["tests/**/*"]
