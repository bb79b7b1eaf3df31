"""The section of the study file for sessions in a browser."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from deadpan.study.model import Section, Text


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", url):
        raise ValueError(f"'{url}' is no web address. Give all of it, from https:// on.")
    return url


class Ending(Section):
    """What a listener takes back to the recruitment site. `{id}` in the address is their id there."""

    code: Text | None = None
    url: Annotated[str, AfterValidator(_web_address)] | None = None


class WebTexts(Section):
    """The words that only the page shows."""

    welcome: Text = "Please sit somewhere quiet, put on headphones, and keep this tab in front until the end."
    begin: Text = "Start"
    volume: Text = (
        "Turn your volume down, then play the noise. It is about as loud as the music will be.\n\n"
        "Turn the volume up until the noise is clear and comfortable, and then leave it as it is."
    )
    play: Text = "Play the noise"
    loading: Text = "Loading the sound…"
    left: Text = "The trial was interrupted. It will be played again from its start."
    offline: Text = "Waiting for the connection. Please keep this page open."
    other_tab: Text = "The study is now open in another tab. Please continue there."
    other_browser: Text = "You have already started in another browser. Please continue there."
    no_id: Text = "This link is incomplete. Please use the one on the site where you signed up."
    full: Text = "The study has all the listeners that it needs. Thank you for your interest."
    closed: Text = "This session is closed."
    failed: Text = "Something has gone wrong. Reload the page to continue; your answers so far are saved."
    code: Text = "Your completion code:"
    leave: Text = "Return to the site where you signed up"
    thanks: Text = "That was the end. Thank you for listening."
    declined: Text = "You have chosen not to take part."


class WebSpec(Section):
    id_parameter: Text | None = None
    max_listeners: int = Field(1000, ge=0, le=10_000)
    abandon_after_min: float = Field(30, gt=0)
    starts_per_min: int = Field(60, ge=1)
    finished: Ending = Ending()
    screened_out: Ending = Ending()
    declined: Ending = Ending()
    texts: WebTexts = WebTexts()

    @property
    def endings(self) -> dict[str, Ending]:
        return {"finished": self.finished, "screened-out": self.screened_out, "declined": self.declined}

    @model_validator(mode="after")
    def _id_is_known(self) -> Self:
        if not self.id_parameter and any("{id}" in (ending.url or "") for ending in self.endings.values()):
            raise ValueError("a url holds {id}, so set id_parameter to the name that the id has in the link.")
        return self
