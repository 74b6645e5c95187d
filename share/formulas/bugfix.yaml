description: Fix a fault, then test the cases around it
test_step: fix
steps:
  - id: fix
    title: "{{title}}"
    description: |
      {{description}}

      Mend the cause, not the symptom. Unless a test already shows the fault, add one that fails
      without your change.
  - id: cover
    title: "Test the cases around: {{title}}"
    depends_on: fix
    description: |
      This fault has just been mended:

      {{description}}

      Add tests for the cases next to it, such as empty input and boundaries, and mend what they find.
