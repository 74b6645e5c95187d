# What `ov-model probe` asks a model. A way of calling or editing counts if all its trials pass.
system: You change a repository by calling tools. Answer each request with exactly one call.
max_tokens: 2560
tools:
  - type: function
    function:
      name: read
      description: Show a file.
      parameters:
        type: object
        properties: {path: {type: string}}
        required: [path]
  - type: function
    function:
      name: edit
      description: Replace the exact text `old` in a file by `new`.
      parameters:
        type: object
        properties: {path: {type: string}, old: {type: string}, new: {type: string}}
        required: [path, old, new]
  - type: function
    function:
      name: write
      description: Create a file.
      parameters:
        type: object
        properties: {path: {type: string}, content: {type: string}}
        required: [path, content]
calls:
  - ask: Show me the file src/kiln.c.
    tool: read
    expect: {path: src/kiln.c}
  - ask: |
      Create greet.py with exactly these two lines:

      def greet(name):
          return "Hello, " + name
    tool: write
    expect: {path: greet.py, content: "(name):\n    return \"Hello, \" + name"}
edits:
  - ask: "In shapes.py, make `area` multiply instead of adding. The file is:\n\n"
    file: |
      def perimeter(width, height):
          return 2 * (width + height)


      def area(width, height):
          """The area of a rectangle."""
          return width + height
    tool: edit
    expect: {path: shapes.py, new: "width * height"}
speed: |
  A kiln is fired in three stages. First it is warmed slowly, so that the water left in the clay can
  escape without cracking it. Then the heat is raised until the clay changes and will never again
  dissolve. Last it is held at its peak while the glaze melts, and is left shut until it has cooled.
  A potter who opens the door early hears the pots ring as they craze. Retell this at length.
