description: Build a feature with its tests, then document it
variables:
  docs: README.md
test_step: build
steps:
  - id: build
    title: "{{title}}"
    description: |
      {{description}}

      Add tests that fail without the feature.
  - id: document
    title: "Document: {{title}}"
    depends_on: build
    description: |
      This feature has just been built:

      {{description}}

      Describe it for users in {{docs}}, with an example. Change no code.
