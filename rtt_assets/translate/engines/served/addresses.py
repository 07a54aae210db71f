"""From a study's settings to the addresses that may be sent its reports, and their key."""

from urllib.parse import urlsplit

from rtt_assets.errors import RttError, StudyError
from rtt_assets.runtime import privacy
from rtt_assets.study.sections import OpenAITranslator, checked_address
from rtt_assets.study.variables import from_environment, variable_in
from rtt_assets.translate.translator import Unavailable


def permitted_urls(section: OpenAITranslator, confidential: bool) -> list[str]:
    urls = []
    for url in _urls(section):
        try:
            found = privacy.resolve(urlsplit(url).hostname or "")
        except OSError, UnicodeError:
            # Perhaps a replica that is not up.
            continue
        if not privacy.may_send(
            found, confidential=confidential, allow_remote=section.allow_remote
        ):
            raise StudyError(
                f"{url} is not a loopback or private address, and these reports are confidential. "
                "Use a local server or, if your data agreement permits, set allow_remote = true."
            )
        urls.append(url)
    return urls


def count_replicas(section: OpenAITranslator) -> int:
    try:
        return len(_urls(section))
    except RttError:
        # A variable that is not set matters only once a request has to be sent.
        return 1


def api_key(section: OpenAITranslator) -> str | None:
    name = section.api_key_env
    return name and from_environment(name, "api_key_env", "the key", str)


def no_server(section: OpenAITranslator) -> Unavailable:
    return Unavailable(
        f"No server answers at {', '.join(_urls(section))}. Start the one for {section.model}, or "
        "mend `base_url`; then run the same command. Finished translations are saved."
    )


def _urls(section: OpenAITranslator) -> list[str]:
    urls = []
    for given in section.base_url:
        if name := variable_in(given):
            urls += from_environment(name, "base_url", "the server's address", _listed)
        else:
            urls.append(given)
    return urls


def _listed(urls: str) -> list[str]:
    return [checked_address(url) for url in urls.replace(",", " ").split()]
