"""A page's form as a browser would send it."""

import re
from html.parser import HTMLParser


class Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.textarea, self.select = {}, None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.values[given["name"]] = given.get("value", "on" if "checked" in given else "")
        elif tag == "textarea":
            self.textarea = given["name"]
            self.values[self.textarea] = ""
        elif tag == "select":
            self.select = given["name"]
        elif tag == "option" and ("selected" in given or self.select not in self.values):
            self.values[self.select] = given["value"]

    def handle_data(self, data):
        if self.textarea:
            self.values[self.textarea] = data.removeprefix("\n")

    def handle_endtag(self, tag):
        self.textarea = None


def form_of(response):
    fields = Fields()
    fields.feed(re.search(r'<form[^>]* id="\w+_form".*?</form>', response.text, re.DOTALL)[0])
    return {name: re.sub(r"\r?\n", "\r\n", value) for name, value in fields.values.items()}
