"""Small steps for the tests that drive a browser."""

import pytest


def follow(tab, control):
    with tab.expect_navigation():
        control.click()


def tab_to(tab, text):
    for _ in range(40):
        tab.keyboard.press("Tab")
        if tab.evaluate("document.activeElement.textContent") == text:
            return
    pytest.fail(f"the Tab key does not reach {text!r}")


def fits(tab):
    return tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
