"""Every word that a session shows, so that the study file can replace or translate it."""

from typing import Annotated

from pydantic import AfterValidator

from deadpan.core.errors import suggest
from deadpan.study.model import Section, Text

LABELS = {
    "continue": "Continue",
    "close": "Close",
    "agree": "I agree",
    "decline": "I do not agree",
    "yes": "Yes",
    "no": "No",
    "skip": "Skip",
    "replay": "Listen again",
    "quit": "Stop the session",
    "retry": "Try again",
    "unsure": "Guessing",
    "sure": "Certain",
    "space": "SPACE",
    "enter": "ENTER",
    "woman": "Woman",
    "man": "Man",
    "other": "Another",
    "undisclosed": "Prefer not to say",
}


def fill(text: str, **values: object) -> str:
    # Not str.format: other braces in a lab's text are just text.
    for name, value in values.items():
        text = text.replace(f"{{{name}}}", str(value))
    return text


def _all_labels(labels: dict[str, str]) -> dict[str, str]:
    for name in labels:
        if name not in LABELS:
            raise ValueError(f"there is no label '{name}'. {suggest(name, LABELS)}")
    return LABELS | labels


class TextsSpec(Section):
    """Instructions, the question, its answers and the names of the sounds default to the paradigm's own."""

    language: Text = "en"
    instructions: Text | None = None
    question: Text | None = None
    answers: dict[str, Text] = {}
    sounds: list[Text] | None = None
    labels: Annotated[dict[str, Text], AfterValidator(_all_labels)] = LABELS

    consent: Text = (
        "You are invited to take part in a listening study. You will hear short piano performances and "
        "answer a question about them.\n\nTaking part is voluntary, and you may stop at any time without "
        "giving a reason. Your answers are stored under a code, not under your name.\n\n"
        "Do you agree to take part?"
    )
    start: Text = "The practice is over. From now on you will not be told the right answer."
    pause: Text = "That was part {block} of {blocks}.\n\nTake a short break if you like."
    right: Text = "Right. The answer was: {answer}."
    wrong: Text = "Not this time. The answer was: {answer}."
    late: Text = "Too slow. The answer was: {answer}."
    thanks: Text = "That was the end. Thank you for listening.\n\nPlease call the experimenter."
    declined: Text = "You have chosen not to take part.\n\nPlease call the experimenter."

    listen: Text = "Listen"
    press: Text = "press {key}"
    practice: Text = "Practice {number} of {of}"
    progress: Text = "Trial {number} of {of}"
    confidence: Text = "How sure are you of your answer?"
    time_limit: Text = "You have {seconds} seconds to answer."
    catch_notice: Text = "Now and then, a question in yellow will tell you which answer to give."
    catch: Text = "This is an attention check.\n\nWhatever you heard, choose: {answer}"

    screening_progress: Text = "Headphone check {number} of {of}"
    huggins: Text = (
        "First, a check of the headphones. You will hear three noises, once.\n\n"
        "One of them has a faint tone hidden in it. Say which."
    )
    huggins_question: Text = "Which noise had the hidden tone?"
    antiphase: Text = (
        "First, a check of the headphones. You will hear three tones, once.\n\nSay which is the quietest."
    )
    antiphase_question: Text = "Which tone was the quietest?"
    screened_out: Text = "The headphone check was not passed, so the session ends here. Thank you."

    form_progress: Text = "Question {number} of {of}"
    number_hint: Text = "Please type a number from {minimum} to {maximum}."
    whole_hint: Text = "Please type a whole number from {minimum} to {maximum}."
    text_hint: Text = "Please type your answer, in up to {maximum} characters. Do not write anyone's name."
    optional_hint: Text = "You may leave this empty."
    choice_hint: Text = "Please choose one of the answers shown."
    age: Text = "How old are you, in years?"
    gender: Text = "What is your gender?"
    lessons_years: Text = (
        "For how many years in all have you had instrumental or singing lessons?\n"
        "Do not count music classes at school."
    )
    practice_years: Text = (
        "For how many of the most recent years have you played or sung regularly, without a break?"
    )
    professional_years: Text = (
        "How many years of professional music education have you had, such as at a conservatory?"
    )
    active: Text = "Do you now perform music, study it, or work in a profession related to it?"

    quit: Text = "Stop the session?\n\nThe answers so far are saved, and it can be continued later."
    no_sound: Text = "The sound has failed, and the session is paused.\n\nPlease call the experimenter."
    not_saved: Text = "Nothing more can be saved, and the session is paused.\n\nPlease call the experimenter."
    ask_id: Text = "Participant id"
    id_hint: Text = "The next free id is shown. To continue a session, type its id. Never type a name."
    same_listener: Text = (
        "{participant} is unfinished: started {started}, with {answered} of {trials} trials answered.\n\n"
        "Is this the same listener, come to continue?"
    )

    @property
    def wording(self) -> dict[str, str]:
        """The plain texts by name, and the labels as 'labels.NAME'."""
        texts = {name: text for name, text in self if isinstance(text, str)}
        return texts | {f"labels.{name}": label for name, label in self.labels.items()}
