from packaging.version import Version

import textmill


def test_the_command_and_the_package_give_the_same_version(cli):
    assert cli("--version").stdout == f"textmill {Version(textmill.__version__)}\n"
