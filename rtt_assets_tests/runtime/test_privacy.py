"""The decision is tested as a pure function: nothing here opens a connection."""

import pytest

from rtt_assets.errors import StudyError
from rtt_assets.runtime import privacy
from rtt_assets.study.file import PACKAGED, load_study
from rtt_assets.study.sections import OpenAITranslator
from rtt_assets.translate.engines.served import addresses

LOCAL = ["127.0.0.1", "::1", "10.1.2.3", "172.31.0.9", "192.168.1.4", "fd00::1", "::ffff:10.0.0.1"]
NOT_LOCAL = ["203.0.113.7", "172.32.0.1", "100.64.0.1", "169.254.1.1", "2001:db8::1", "2002:a00::1"]


@pytest.mark.parametrize("address", LOCAL + NOT_LOCAL)
def test_confidential_reports_go_only_to_local_addresses_unless_allowed(address):
    assert privacy.may_send([address], confidential=True, allow_remote=False) == (address in LOCAL)
    assert privacy.may_send([address], confidential=True, allow_remote=True)
    assert privacy.may_send([address], confidential=False, allow_remote=False)


@pytest.mark.parametrize("found", [[], ["10.0.0.1", "203.0.113.7"]])
def test_a_name_must_stand_for_local_addresses_alone(found):
    assert not privacy.may_send(found, confidential=True, allow_remote=False)


def test_one_remote_replica_refuses_the_translator(monkeypatch):
    monkeypatch.setattr(privacy, "resolve", {"node": ["10.0.0.1"], "far": ["203.0.113.7"]}.get)
    section = OpenAITranslator(
        kind="openai", model="m", base_url=["http://node/v1", "http://far/v1"]
    )

    with pytest.raises(StudyError, match=r"http://far/v1.*allow_remote = true"):
        addresses.permitted_urls(section, confidential=True)


def test_which_cohorts_are_confidential():
    names = [it.stem for it in PACKAGED.glob("*.toml") if load_study(it).cohort.confidential]

    assert sorted(names) == ["own", "paper"]
