# SPDX-License-Identifier: GPL-2.0-only
"""What a user sees of a flame graph's page, and does to it."""

import json


class Page:
    def __init__(self, browser):
        self.browser = browser

    def ask(self, selector, expression):
        """The expression is about `it`."""
        return self.browser.evaluate(
            f"(it => {expression})(document.querySelector({json.dumps(selector)}))"
        )

    def text(self, selector):
        return self.ask(selector, "it.innerText")

    def words(self, selector):
        return " ".join(self.text(selector).split())

    def box(self, selector):
        return self.ask(selector, "it.getBoundingClientRect().toJSON()")

    def is_in_sight(self, selector):
        """All of it is on the screen, and nothing is cut off or covers it."""
        return self.ask(
            selector,
            """(!it.clientWidth || it.scrollWidth <= it.clientWidth + 1) &&
                [...it.getClientRects()].length > 0 &&
                [...it.getClientRects()].every(({ left, right, top, bottom }) =>
                    left >= 0 && right <= innerWidth && top >= 0 && bottom <= innerHeight &&
                    it.contains(document.elementFromPoint(left + 2, (top + bottom) / 2)))""",
        )

    def click_at(self, point):
        self.browser.drag(point, point)
        self.browser.settle()

    def click(self, selector):
        box = self.box(selector)
        self.click_at((box["x"] + min(10, box["width"] / 2), box["y"] + box["height"] / 2))

    def rows(self):
        """What is drawn: each frame's percentage of the width, level by level."""
        return self.browser.evaluate(
            """page.chart.rows.map(row => Object.fromEntries(row.filter(one => one.box).map(cell =>
                [page.stacks.frames[cell.box.frame].name,
                 Math.round(100 * cell.width / page.chart.width)])))"""
        )

    def find(self, name):
        """A point near a frame's right end, and so clear of its label. None is the last strip."""
        return self.browser.evaluate(
            f"""(() => {{
                const name = {json.dumps(name)};
                const cells = page.chart.rows.flat();
                const cell = name === null ? cells.findLast(cell => !cell.box) : cells.find(cell =>
                    cell.box && page.stacks.frames[cell.box.frame].name === name);
                const sheet = page.ui.sheet.getBoundingClientRect();
                const depth = cell.box?.depth ?? cell.parent.depth + 1;
                return [sheet.left + cell.x + cell.width - 4,
                        sheet.top + (depth + 0.5) * ROW_HEIGHT];
            }})()"""
        )

    def click_frame(self, name):
        self.click_at(self.find(name))

    def pixel_at(self, canvas, point):
        return tuple(
            self.ask(
                canvas,
                f"""[...it.getContext("2d").getImageData(
                    {point[0]} - it.getBoundingClientRect().left,
                    {point[1]} - it.getBoundingClientRect().top, 1, 1).data]""",
            )
        )

    def pixel(self, name):
        return self.pixel_at("#canvas", self.find(name))

    def moment(self, seconds, lane=0, down=0.6):
        """A point of the timeline."""
        box = self.box("#activity")
        x = self.browser.evaluate(f"page.timeline.xOf({seconds} * 1e9)")
        return box["x"] + x, box["y"] + 17 * (lane + down)

    def options(self, select):
        return self.ask(f"#{select}", "[...it.options].map(option => option.text)")

    def chosen(self, select):
        return self.ask(f"#{select}", "it.selectedOptions[0].text")

    def choose(self, select, label):
        self.ask(
            f"#{select}",
            f"""(it.value = [...it.options].find(one => one.text.startsWith({label!r})).value,
                it.dispatchEvent(new Event("change")))""",
        )

    def search(self, text):
        self.ask("#search", "it.focus()")
        self.browser.press("Escape", "/")
        self.browser.type(text)
        return self.text("#matched")

    def table(self, selector="#rows"):
        """The cells of each row. A function is without its binary."""
        return self.ask(
            selector,
            """[...it.querySelectorAll("tr")].map(row => [...row.cells].map(cell =>
                (cell.querySelector("button")?.firstChild ?? cell).textContent))""",
        )
