project
all test check: a
--
{"scripts":{"test":"jest"},"dependencies":{"a":"1"}}