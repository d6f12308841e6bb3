"""WebKitGTK on a virtual screen: the nearest thing to Safari that runs on Linux."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import (
    ElementClickInterceptedException,
    ElementNotInteractableException,
    NoSuchElementException,
    StaleElementReferenceException,
)
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from selenium.webdriver.webkitgtk.service import Service

INSTALL = "apt-get install webkit2gtk-driver xvfb gstreamer1.0-plugins-good gstreamer1.0-libav"
PATIENCE_SECONDS = 90
# A live update may replace or move an element at any time.
NOT_YET = (
    ElementClickInterceptedException,
    ElementNotInteractableException,
    NoSuchElementException,
    StaleElementReferenceException,
)
COLLECT_PROBLEMS = """
  if (window.problems) return;
  window.problems = [];
  addEventListener("error", (event) => problems.push(event.message));
  addEventListener("unhandledrejection", (event) => problems.push(String(event.reason)));
  addEventListener("securitypolicyviolation", (event) => problems.push(event.violatedDirective));"""


class WebKit:
    def __init__(self, driver):
        self.driver = driver

    def until(self, condition, seconds=PATIENCE_SECONDS):
        wait = WebDriverWait(self.driver, seconds, 0.1, NOT_YET)
        return wait.until(lambda _: condition())

    def find(self, selector):
        return self.until(lambda: self._element(selector))

    def shows(self, selector, text):
        self.until(lambda: text in self._element(selector).get_property("textContent"))

    def holds(self, expression, seconds=PATIENCE_SECONDS):
        return self.until(lambda: self.driver.execute_script(f"return {expression}"), seconds)

    def tap(self, selector):
        """Clicks once the page has loaded, if it fits and has had no script error since the last tap."""

        def click():
            element = self._element(selector)
            self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
            if element.value_of_css_property("pointer-events") == "none" or not element.is_enabled():
                return False
            element.click()
            return True

        self.holds("document.readyState === 'complete'")
        self.assert_sound()
        self.until(click)

    def assert_sound(self):
        self.driver.execute_script(COLLECT_PROBLEMS)
        overflow = "document.documentElement.scrollWidth > innerWidth"
        assert self.driver.execute_script(f"return [window.problems ?? [], {overflow}]") == [[], False]

    def _element(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)


@contextmanager
def _virtual_screen():
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "600x1000x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


@contextmanager
def open_webkit():
    programs = [*Path("/usr/lib").glob("*/webkit2gtk-4.*/MiniBrowser")]
    driver_path = shutil.which("WebKitWebDriver")
    assert programs and driver_path and shutil.which("Xvfb"), f"This test drives WebKitGTK; run `{INSTALL}`."
    options = webdriver.WebKitGTKOptions()
    options.binary_location = str(programs[0])
    options.add_argument("--automation")
    with _virtual_screen() as display:
        environment = {name: os.environ[name] for name in ("PATH", "HOME")}
        environment |= {"DISPLAY": display, "LANG": "C.UTF-8", "WEBKIT_DISABLE_COMPOSITING_MODE": "1"}
        with webdriver.WebKitGTK(options=options, service=Service(driver_path, env=environment)) as driver:
            driver.set_window_size(390, 900)
            yield WebKit(driver)
