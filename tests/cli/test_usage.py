import re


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
