"""The ledger, on a real database, with steps whose settings and models a test sets."""

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rtt_assets.errors import RttError, StorageError
from rtt_assets.pipeline.ledger import Ledger
from rtt_assets.pipeline.materialize import materialize
from rtt_assets.pipeline.progress import Progress
from rtt_assets.pipeline.selection import Selection
from rtt_assets.pipeline.step import CellByCell, Result, linked
from rtt_assets.store import writing
from rtt_assets.store.partitions import Partition
from rtt_assets.store.schema import frame
from rtt_assets.store.tables import Store
from rtt_assets.store.views import View
from rtt_assets.study.grid import WHOLE, Cell

ES, DE = CELLS = [Cell("t", "es", 1), Cell("t", "de", 1)]


class Toy(CellByCell):
    def __init__(self):
        self.stated, self.weights, self.short_of, self.provisional = {}, "v1", None, set()
        self.made = 0

    def settings(self, cell):
        return {"setting": self.stated.get(cell.pivot_lang)}

    def revision(self, cell):
        if isinstance(self.weights, RttError):
            raise self.weights
        return self.weights

    def lacks(self, record):
        return self.short_of

    def is_provisional(self, cell, record):
        return cell in self.provisional

    def result(self, column, values):
        self.made += 1
        return Result({self.name: frame(self.name, [column], [[it] for it in values])}, {})


class Cohort(Toy):
    name = "cohort"

    def make(self):
        return self.result("report_id", ["a", "b"])


class Translations(Toy):
    name = "translations"

    def make(self, cohort):
        return self.result("report_id", cohort["report_id"])


class Labels(Toy):
    name = "labels"

    def make(self, translations, comet_scores=None):
        return self.result("report_id", translations["report_id"])


class LabelsThatAlsoRead(Labels):
    def make(self, cohort, translations):
        return super().make(translations)


class Summary(Toy):
    name = "correlations"
    summary = True

    def make(self, labels: View):
        return self.result("n", [len(labels.read())])


class World:
    def __init__(self, folder):
        self.store = Store(folder / "study.duckdb")
        self.cohort, self.translations, self.labels = Cohort(), Translations(), Labels()
        self.summary, self.cells = Summary(), CELLS

    def ledger(self):
        steps = linked([self.cohort, self.translations, self.labels, self.summary])
        return Ledger(steps, self.cells, self.store)

    def run(self, *cells):
        ledger = self.ledger()
        for step in ledger.steps.values():
            wanted = cells if cells and step.per_cell else ledger.cells(step)
            list(materialize(ledger, step, wanted, Progress()))
        return ledger

    def due(self):
        return Selection().due(self.ledger())

    def shown(self, table):
        return set(self.store.view(table).read()["pivot_lang"])


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    world.run()
    return world


def test_in_a_new_study_all_is_missing_and_asking_writes_nothing(tmp_path):
    ledger = World(tmp_path).ledger()

    assert ledger.state(Partition("labels", ES)) == "missing"
    assert ledger.lacking(ledger.steps["labels"], ES) == [Partition("translations", ES)]
    assert not list(tmp_path.iterdir())


def test_a_steps_parameters_are_its_upstream_less_what_the_study_lacks(world):
    upstream = {name: step.upstream for name, step in world.ledger().steps.items()}

    assert upstream == {
        "cohort": (),
        "translations": ("cohort",),
        "labels": ("translations",),
        "correlations": ("labels",),
    }


def test_what_is_current_is_not_made_again(world):
    world.run()

    assert world.due() == {}
    assert (world.cohort.made, world.labels.made, world.summary.made) == (1, 2, 1)


def test_a_cells_setting_makes_just_it_and_what_follows_stale_and_says_why(world):
    world.translations.stated["de"] = "new"

    ledger = world.ledger()

    assert world.due() == {"translations": [DE], "labels": [DE], "correlations": [WHOLE]}
    assert ledger.why_stale(world.translations, DE) == ["setting changed"]
    assert ledger.why_stale(world.labels, DE) == ["follows translations"]
    assert ledger.made_alike(world.translations).keys() == {ES}


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"weights": "v2"}, "revision changed from v1 to v2"),
        ({"version": 2}, "method version changed from 1 to 2"),
        ({"short_of": "a file is gone"}, "a file is gone"),
    ],
)
def test_other_causes_are_named(world, change, said):
    vars(world.labels).update(change)

    assert world.due() == {"labels": CELLS, "correlations": [WHOLE]}
    assert world.ledger().why_stale(world.labels, ES) == [said]


def test_the_views_hide_what_is_stale_and_show_it_again_when_the_change_is_undone(world):
    world.translations.stated["de"] = "new"
    world.ledger().commit({})
    assert world.shown("translations") == world.shown("labels") == {"es"}

    world.translations.stated.clear()
    world.ledger().commit({})

    assert world.shown("labels") == {"es", "de"}
    assert world.due() == {}


def test_a_cell_that_leaves_the_study_leaves_the_views_and_the_summaries(world):
    world.cells = [ES]

    world.run()

    assert world.shown("labels") == {"es"}
    assert world.store.view("correlations").read()["n"].item() == 2
    assert world.labels.made == 2


def test_a_model_that_cannot_be_reached_voids_nothing_and_makes_nothing(world):
    world.labels.weights = gone = RttError("gone")
    assert world.due() == {}
    world.translations.stated["de"] = "new"

    ledger = world.run()

    assert ledger.failures == {Partition("labels", DE): gone}
    assert world.shown("labels") == {"es"}


def test_a_summary_takes_whichever_cells_are_current_and_follows_the_rest(tmp_path):
    world = World(tmp_path)

    assert Partition("correlations") in world.run(ES).current
    assert world.store.view("correlations").read()["n"].item() == 2
    world.run(DE)
    assert world.store.view("correlations").read()["n"].item() == 4


def test_a_provisional_partition_is_current_and_is_made_again(world):
    world.translations.provisional = {DE}
    assert world.due() == {}

    world.run()

    assert (world.translations.made, world.labels.made) == (3, 2)


def test_a_failed_write_changes_neither_the_file_nor_the_ledger(world, monkeypatch):
    def full(*_):
        raise StorageError("full")

    world.cohort.stated[""] = "new"
    ledger = world.ledger()
    ledger.commit({})
    before = dict(ledger.records)
    monkeypatch.setattr(writing, "_replace_record", full)

    with pytest.raises(StorageError):
        list(materialize(ledger, world.cohort, [WHOLE], Progress()))

    assert ledger.records == world.ledger().records == before
    assert not ledger.current
    assert len(world.store.stored("cohort").read()) == 2


def test_naming_a_table_that_came_through_another_makes_nothing_stale(world):
    world.labels = LabelsThatAlsoRead()
    assert world.due() == {}

    world.cohort.stated[""] = "new"

    assert world.due()["labels"] == CELLS


def test_an_upstream_that_is_new_or_gone_makes_a_step_stale(world):
    world.labels.make = lambda cohort: world.labels.result("report_id", cohort["report_id"])
    assert world.due()["labels"] == CELLS
    world.run()

    del world.labels.make

    assert world.due()["labels"] == CELLS


EDITS = st.tuples(
    st.sampled_from(["cohort", "translations", "labels"]),
    st.sampled_from(["", "es", "de"]),
    st.sampled_from([None, "x"]),
    st.sampled_from([None, ES, DE]),
)


@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(st.lists(EDITS, max_size=4))
def test_after_any_edits_and_partial_runs_a_run_ends_as_a_first_one_does(tmp_path_factory, edits):
    world, fresh = (World(tmp_path_factory.mktemp("ledger")) for _ in range(2))
    for name, language, value, cell in edits:
        for it in (world, fresh):
            getattr(it, name).stated[language] = value
        if cell:
            assert world.run(cell).current == world.ledger().current

    assert world.run().records == fresh.run().records
    assert (
        world.store.view("labels")
        .read()
        .sort(pl.all())
        .equals(fresh.store.view("labels").read().sort(pl.all()))
    )
