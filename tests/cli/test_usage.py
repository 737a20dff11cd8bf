import re
import subprocess


def test_version(tenon):
    assert re.fullmatch(r"tenon \d+\.\d+\.\d+\n", tenon("--version").stdout)


def test_every_listed_command_has_help(tenon):
    commands = re.findall(r"^  (\w+) ", tenon("--help").stdout, re.MULTILINE)
    assert commands
    for command in commands:
        assert f"Usage: tenon {command}" in tenon(command, "--help").stdout


def test_unknown_command_lists_the_others(tenon):
    message = tenon("rnu", status=2).stderr
    assert "there is no command 'rnu'" in message
    assert "version" in message


def test_unknown_option_is_a_usage_error(tenon):
    assert "--frobnicate" in tenon("version", "--frobnicate", status=2).stderr


def test_output_that_cannot_be_written_is_a_failure(build_folder):
    with open("/dev/full", "w") as full:
        command = [build_folder / "tenon", "completion", "bash"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "cannot write the output" in result.stderr
