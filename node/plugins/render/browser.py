"""One Chromium that can reach no network, started when it is first needed.

It cannot outlive the node: Playwright's driver ends when its pipe from the node closes, and so does Chromium when its
pipe from the driver does.
"""

import asyncio
import os
import signal
import time
from contextlib import suppress

from playwright import async_api as playwright

from ringcrawl.node.common.errors import RingcrawlError
from ringcrawl.node.plugins.render import RenderError, chromium
from ringcrawl.node.plugins.render.order import Built, Order
from ringcrawl.node.plugins.render.tab import Tab

_TABS = 4
_START = 60.0  # seconds for the browser to start
_CLOSE = 5.0  # and to close a tab, or itself
_REST = 60.0  # before a browser that did not start is tried again
# Whatever a tab does not hand to us goes to a proxy whose name, like every name and address, does not resolve.
_FLAGS = (
    "--proxy-server=http://nowhere.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--disable-quic",
    # WebRTC heeds neither. Full and headless builds name this flag differently.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--js-flags=--max-old-space-size=1024",
    "--disable-gpu",
)


class Browser:
    def __init__(self) -> None:
        self._tabs, self._starting = asyncio.Semaphore(_TABS), asyncio.Lock()
        self._driver: playwright.Playwright | None = None
        self._browser: playwright.Browser | None = None
        self._pid = 0
        self._failure, self._failed_at = "", float("-inf")

    async def build(self, order: Order) -> Built:
        """Raises RenderError if this page fails, and RingcrawlError if there is no browser."""
        async with self._tabs:
            # A browser that dies takes innocent tabs with it, so each gets a second try.
            for _ in range(2):
                browser = await self._running()
                try:
                    return await self._build(browser, order)
                except RenderError:
                    if browser.is_connected() and browser is self._browser:
                        raise
            raise RenderError("the browser crashed")

    async def _build(self, browser: playwright.Browser, order: Order) -> Built:
        context = None
        try:
            async with asyncio.timeout(order.timeout) as timer:
                context = await browser.new_context(
                    user_agent=order.user_agent, service_workers="block", accept_downloads=False
                )
                left = (timer.when() or 0) - asyncio.get_running_loop().time()
                return await Tab(order).build(context, left)
        except TimeoutError:
            raise RenderError(f"timeout after {order.timeout:g} s") from None
        except RenderError:
            raise
        except Exception as error:  # a lost driver raises plain exceptions
            raise RenderError(_first_line(error)) from None
        finally:
            try:
                async with asyncio.timeout(_CLOSE):
                    await (context.close() if context else _process_id(browser))
            except Exception:
                if browser is self._browser:
                    self._kill()

    async def _running(self) -> playwright.Browser:
        async with self._starting:
            if self._browser and self._browser.is_connected():
                return self._browser
            if time.monotonic() < self._failed_at + _REST:
                raise RingcrawlError(self._failure)
            path = chromium()
            await self.close()
            try:
                self._driver = await playwright.async_playwright().start()
                browser = await self._driver.chromium.launch(
                    executable_path=path,
                    args=_FLAGS,
                    ignore_default_args=["--disable-popup-blocking", "--disable-ipc-flooding-protection"],
                    chromium_sandbox=os.geteuid() != 0,  # Chromium's sandbox does not work as root
                    env={name: value for name, value in os.environ.items() if not name.startswith("RINGCRAWL_")},
                    handle_sigint=False,
                    timeout=_START * 1000,
                )
                self._pid, self._browser = await _process_id(browser), browser
            except Exception as error:
                reason = "it cannot set up its sandbox" if "sandboxing failed" in str(error) else _first_line(error)
                self._failure, self._failed_at = f"Chromium ({path}) did not start: {reason}", time.monotonic()
                raise RingcrawlError(self._failure) from None
            return browser

    def _kill(self) -> None:
        if self._browser and self._browser.is_connected():
            with suppress(OSError):
                os.kill(self._pid, signal.SIGKILL)
        self._browser = None

    async def close(self) -> None:
        if self._browser:
            with suppress(Exception):
                await asyncio.wait_for(self._browser.close(), _CLOSE)
        self._kill()
        driver, self._driver = self._driver, None
        if driver:
            with suppress(Exception):
                await asyncio.wait_for(driver.stop(), _CLOSE)


async def _process_id(browser: playwright.Browser) -> int:
    session = await browser.new_browser_cdp_session()
    processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
    await session.detach()
    return next(int(process["id"]) for process in processes if process["type"] == "browser")


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200] or type(error).__name__
