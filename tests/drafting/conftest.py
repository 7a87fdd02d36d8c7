import pytest

from unitax.data.dataset import open_datasets


@pytest.fixture
def init(cli, tmp_path):
    """Drafts a card for tmp_path/yard. Returns the dataset and what was printed, or with `fails` the error."""

    def init(*options, folder=tmp_path / "yard", fails=False):
        result = cli("data", "init", folder, "--name", "yard", "--out", tmp_path, *options, fails=fails)
        return result.err if fails else (open_datasets(str(tmp_path / "yard.yaml"))[0], result.out)

    return init
