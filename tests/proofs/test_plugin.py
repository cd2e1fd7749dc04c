import os
import subprocess
import sys


def run_pytest(folder, *args, first="no:cacheprovider"):
    command = [sys.executable, "-m", "pytest", "-p", first, "-p", "saddlekit.pytest_plugin", "-rA", *args]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)


def test_each_identity_is_a_test(tmp_path, landau_text):
    (tmp_path / "models/more").mkdir(parents=True)
    identities = '[identities]\ntrue = "free_energy == a*m**2/4"\nfalse = "a + b*m**2 == 0"'
    (tmp_path / "models/more/landau.toml").write_text(landau_text + identities)
    (tmp_path / "models/broken.toml").write_text('free_energy = "x +"\norder.x = 1')
    (tmp_path / "models/pyproject.toml").write_text("")
    (tmp_path / "outside.toml").write_text(landau_text + identities)
    output = run_pytest(tmp_path, "--saddlekit", "models", "--continue-on-collection-errors").stdout
    assert "PASSED models/more/landau.toml::true" in output
    assert "FAILED models/more/landau.toml::false" in output
    assert "left − right = -1" in output
    assert "broken.toml: free_energy: expected a number" in output
    assert "1 failed, 1 passed, 1 error" in output


def test_without_its_option_it_collects_and_imports_nothing(tmp_path, landau_text):
    (tmp_path / "landau.toml").write_text(landau_text + '[identities]\nfalse = "m == 0"')
    light = "import sys\ndef test_light():\n    assert not {'sympy', 'numpy', 'mpmath'} & sys.modules.keys()"
    (tmp_path / "test_light.py").write_text(light)
    assert " 1 passed in " in run_pytest(tmp_path).stdout


def test_a_missing_folder_is_an_error(tmp_path):
    assert "no model file" in run_pytest(tmp_path, "--saddlekit", "nowhere").stderr


def test_it_needs_nothing_of_pytest_7_until_it_is_used(tmp_path):
    """scripts/check_install.sh runs a real pytest 6."""
    (tmp_path / "older.py").write_text("import pytest\ndel pytest.StashKey, pytest.version_tuple")
    (tmp_path / "test_hooks.py").write_text(
        "from saddlekit import pytest_plugin\n"
        "def test_hooks(pytestconfig):\n"
        "    hooks = pytestconfig.pluginmanager.get_hookcallers(pytest_plugin)\n"
        "    assert {hook.name for hook in hooks} == {'pytest_addoption', 'pytest_configure'}"
    )
    assert " 1 passed in " in run_pytest(tmp_path, first="older").stdout
    assert "needs pytest 7" in run_pytest(tmp_path, "--saddlekit", ".", first="older").stderr
