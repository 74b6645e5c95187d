description: Pin down today's behaviour with tests, then restructure the code
steps:
  - id: pin
    title: "Pin down behaviour before: {{title}}"
    description: |
      This code is about to be restructured:

      {{description}}

      Do not restructure it yet. Add tests that pass now, and would fail if its behaviour changed.
  - id: restructure
    title: "{{title}}"
    depends_on: pin
    description: |
      {{description}}

      Keep the behaviour as it is, and change no test.
