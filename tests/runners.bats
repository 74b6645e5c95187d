#!/usr/bin/env bats
# Results as the real runners print them. Those that take long to start are in live/runners.bats.
# shellcheck disable=SC2016
load helpers
load verify

setup() {
    new_project
    export PATH=$BUILD/bin:/usr/bin:$PATH
}

python_tests() {
    cat >test_a.py <<'END'
import os, unittest
class Have(unittest.TestCase):
    def want(self, name):
        self.assertTrue(os.path.exists("have/" + name), "lacks " + name)
    def test_good(self): self.want("good")
    def test_old(self): self.want("old")
    def test_wanted(self): self.want("wanted")
END
    SKIP='sed -i "s/self.want(.good.)/self.skipTest(1)/" test_a.py'
}

@test "pytest" {
    python_tests
    configure test.command 'python3 -m pytest -q'
    reads_runner test_a.py::Have::test_{good,old,wanted} "$SKIP"
}

@test "pytest, where a file could not be loaded, or the code ends the process" {
    printf 'from calc import add\ndef test_add(): assert add(1, 2) == 3\n' >test_calc.py
    touch calc.py && commit_all
    configure test.command 'python3 -m pytest'
    holds "$(judge 'echo "def add(a, b): return a + b" >calc.py')" '.verdict.tests.fixed == ["test_calc.py"]'
    holds "$(judge 'echo "def add(a, b): import os; os._exit(0)" >calc.py')" '.verdict.reason | test("quit before")'
}

@test "unittest, which names only its failures" {
    python_tests
    configure test.command 'python3 -m unittest'
    reads_runner 'test_a.Have test_'{good,old,wanted} "$SKIP"
}

@test "unittest -v" {
    python_tests
    configure test.command 'python3 -m unittest -v'
    reads_runner 'test_a.Have test_'{good,old,wanted} "$SKIP"
}

@test "JUnit XML" {
    python_tests
    configure test.command 'python3 -m pytest --tb=line --junitxml=out/report.xml >/dev/null'
    reads_runner 'test_a.Have test_'{good,old,wanted} "$SKIP"
}

@test "TAP, from bats" {
    for name in good old wanted; do
        printf '@test "has %s" {\n[ -e have/%s ] || ! echo lacks %s\n}\n' $name $name $name
    done >a.bats
    configure test.command 'bats --timing a.bats'
    reads_runner 'has '{good,old,wanted} 'sed -i "1a skip" a.bats'
}

@test "node --test, as it prints from version 23 on, with names in any script" {
    needs node
    node --test-reporter=spec -e '' || skip 'this node has no such reporter'
    for name in good old wanted; do
        printf 'require("node:test")("Å ✅ %s", () => {\n  if (!require("fs").existsSync("have/%s")) throw "lacks %s" })\n' \
            $name $name $name
    done >a.js
    configure test.command 'node --test-reporter=spec a.js'
    reads_runner 'Å ✅ '{good,old,wanted} 'sed -i "1s/, /, {skip: true}, /" a.js'
}

@test "ctest" {
    needs ctest
    for name in good old wanted; do
        echo "add_test($name sh -c \"test -e have/$name || ! echo lacks $name\")"
    done >CTestTestfile.cmake
    configure test.command ctest
    reads_runner good old wanted 'echo "set_tests_properties(good PROPERTIES DISABLED ON)" >>CTestTestfile.cmake'
}
