"""The pages, against a playground under load. The last tests take its nodes away."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from dashboard.api import Api
from dashboard.looking import MARKUP, card, confirm, layout_faults, row
from harness import Client, program, wait_until
from process.bulk import write_big_csv

SOME_BYTES = re.compile(r"[1-9][\d.]* [KM]iB")
SOME_RATE = re.compile(r"[1-9][\d.,]*/s")

# The spots of a canvas, in CSS pixels, that have a colour of the style sheet.
FIND_COLOUR = """(canvas, name) => {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const wanted = getComputedStyle(probe).color.match(/\\d+/g).map(Number);
  probe.remove();
  const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const spots = [];
  for (let at = 0; at < data.length; at += 4) {
    if (data[at + 3] === 255 && wanted.every((part, i) => part === data[at + i])) {
      spots.push({ x: (at / 4) % width, y: Math.floor(at / 4 / width) });
    }
  }
  return spots.slice(0, 500);
}"""


def tile(page, name):
    return page.locator(".tile", has=page.get_by_text(name, exact=True)).locator(".figure")


def wait_for_colour(canvas, name):
    return wait_until(lambda: canvas.evaluate(FIND_COLOUR, name), f"it has the colour {name}")


def insist(page, keys, news):
    """Presses `keys()` again while the cluster refuses, as it may when a region is on the move."""
    refusal = page.get_by_role("dialog").get_by_role("alert")
    done = page.get_by_role("status").filter(has_text=news)

    def attempt():
        keys()
        expect(done.or_(refusal)).to_be_visible()
        if refused := refusal.count():
            page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_have_count(0)
        return not refused

    wait_until(attempt, f"the page says {news!r}")


def test_the_jobs_page_follows_an_import(node, tools, visit, tmp_path):
    page = visit(node.http_addr, "jobs")
    expect(card(page, "Jobs")).to_contain_text("No jobs yet")
    command = [program(), "import", "-", "--addr", node.grpc_addr]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as importer:
        importer.stdin.write(write_big_csv(tmp_path / "big.csv", 5000).read_bytes())
        importer.stdin.flush()
        expect(row(page, "import")).to_contain_text(re.compile(r"Running.*reading · .*iB/s"))
    expect(row(page, "import")).to_contain_text(re.compile(r"Done.*MiB in .*5,000"))

    bad = tmp_path / f"{MARKUP}.csv"
    bad.write_text(f"key,value,ttl\na,1,{MARKUP}\n")
    tools.run("import", bad)
    failed = page.get_by_role("row").filter(has_text="Failed")
    expect(failed).to_contain_text(re.compile(f"{re.escape(bad.name)}.*{re.escape(MARKUP)}"))
    assert layout_faults(page) == []
    assert [job["state"] for job in Api(node.http_addr).get("/jobs")["jobs"]] == ["failed", "done"]


def test_the_jobs_page_follows_a_feed(node, tools, visit, start_feed):
    page = visit(node.http_addr, "jobs")
    expect(card(page, "Change feeds")).to_contain_text("No feeds yet")
    start_feed(node, "--prefix", "<b>", "--expirations", name="logins")
    tools.text("put", "<b>1", "v")
    expect(row(page, "logins")).to_contain_text(re.compile(r"Running<b>…, with exp.*allowed1$"))
    tools.text("feed", "pause", "logins")
    expect(row(page, "logins")).to_contain_text("Paused")
    assert layout_faults(page) == []
    assert Api(node.http_addr).get("/feeds")["feeds"][0]["state"] == "paused"


def test_the_overview_shows_each_node_and_its_log(playground, visit):
    page = visit(playground[2].http)
    expect(tile(page, "Nodes up")).to_have_text("4 of 4")
    expect(tile(page, "Requests")).to_have_text(SOME_RATE)
    version = Api(playground[2].http).get("/status")["version"]
    for node in playground.nodes.values():
        for text in (node.grpc, "Up", version, "zone=west", re.compile(r"iB free")):
            expect(row(card(page, "Nodes"), f"Node {node.node}")).to_contain_text(text)
    expect(card(page, "Nodes")).to_contain_text(re.compile(r"p99 [\d.]+ m?s"))
    wait_for_colour(card(page, "Requests").locator("canvas"), "series-1")

    log = card(page, "Log")
    expect(log).to_contain_text(f"Redis on {playground[1].redis}")
    log.get_by_label("Of").select_option("Node 3")
    expect(log).not_to_contain_text(f"Redis on {playground[1].redis}")
    expect(log).to_contain_text(f"Redis on {playground[3].redis}")
    expect(log).not_to_contain_text("wall clock")


def test_expiry_is_shown_by_keyspace_and_node(playground, visit):
    page = visit(playground[1].http, "expiry")
    for name in ("Live", "Dead", "Expires in 10 min", "On disk"):
        expect(tile(page, name)).to_have_text(SOME_BYTES)
    for title, colour in [
        ("Live, dead and overdue", "live"),
        ("What expires", "series-1"),
        ("Disk", "accent"),
        ("What reclaim costs", "series-2"),
    ]:
        wait_for_colour(card(page, title).locator("canvas"), colour)
    expect(row(card(page, "Reclaim"), "Node 2")).to_contain_text("Nothing blocks it")

    # Its keys are permanent, or live for half an hour at least.
    page.get_by_role("link", name="v1.default").click()
    expect(tile(page, "Expires in 10 min")).to_have_text("0 B")
    page.get_by_label("Ahead").select_option("1 d")
    expect(tile(page, "Expires in 1 d")).to_have_text(SOME_BYTES)
    expect(card(page, "What expires")).not_to_contain_text("sessions")
    page.get_by_label("Node", exact=True).select_option("Node 2")
    page.reload()
    expect(card(page, "Reclaim").get_by_role("rowheader")).to_have_text(["Node 2"])


def test_keys_and_values_stay_text(playground, visit):
    with Client(playground[1].redis_port) as client:
        client.call("SET", f"odd:{MARKUP}", f"<script>alert(2)</script>{MARKUP}", "EX", 7200)
        client.call("SET", b"odd:\xff\x00", "\u202egnp.exe\n" + "x" * 100_000)
        client.pipeline([["SET", f"row:{number:03}", number] for number in range(70)])
    page = visit(playground[3].http, "keys")

    def browse(prefix):
        page.get_by_label("Prefix").fill(prefix)
        page.keyboard.press("Enter")

    browse("odd:")
    expect(page.get_by_role("rowheader")).to_have_text([f"odd:{MARKUP}", r"odd:\xff\x00"])
    expect(page.get_by_role("row").nth(1)).to_contain_text(f"<script>alert(2)</script>{MARKUP}")
    expect(page.get_by_role("row").nth(1)).to_contain_text(re.compile(r"1 h 5\d min"))
    assert page.locator("main img, main script").count() == 0

    browse(r"odd:\xFF")
    expect(page.get_by_role("rowheader")).to_have_count(1)
    page.get_by_role("button", name=r"odd:\xff\x00").click()
    expect(page.get_by_role("dialog")).to_contain_text(r"\xe2\x80\xaegnp.exe")
    expect(page.get_by_role("dialog")).to_contain_text("97.7 KiB (64 KiB shown) · no TTL")
    page.get_by_label("Show as").select_option("Hex")
    expect(page.get_by_role("dialog")).to_contain_text("000000 e2 80 ae 67")
    page.keyboard.press("Escape")

    browse("row:")
    expect(page.get_by_role("rowheader")).to_have_count(50)
    page.get_by_role("button", name="Next page").click()
    expect(page.get_by_role("rowheader")).to_have_text([f"row:{n:03}" for n in range(50, 70)])
    page.get_by_label("Prefix").fill("session:")
    page.get_by_label("Keyspace").select_option("sessions")
    expect(page.get_by_role("row").nth(1)).to_contain_text('{"session":')


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_page_is_accessible_and_fits_a_laptop(playground, visit, theme):
    page = visit(playground[1].http, color_scheme=theme)
    for path, last_to_load in [
        ("", "is serving"),
        ("expiry", "rate-limits"),
        ("ring", "Busiest regions"),
        ("ring?region=2", "Make leader"),
        ("keys", "cart:"),
        ("jobs", "last week"),
    ]:
        page.evaluate("path => location.hash = `#/${path}`", path)
        expect(page.get_by_role("main")).to_contain_text(last_to_load)
        assert layout_faults(page) == [], path


def test_the_chosen_theme_outlasts_a_reload(playground, visit):
    page = visit(playground[1].http, "ring", color_scheme="light")
    light = page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")
    page.get_by_role("button", name="Use dark theme").click()
    wait_for_colour(page.locator("canvas").first, "leader")
    page.reload()
    expect(page.get_by_role("button", name="Use light theme")).to_be_visible()
    expect(page.locator("body")).not_to_have_css("background-color", light)


def test_the_ring_marks_leaders_and_heat_and_a_click_opens_a_region(playground, visit):
    page = visit(playground[4].http, "ring")
    still, moving = page.locator("canvas").first, page.locator("canvas").last
    for colour in ("up", "follower", "leader"):
        wait_for_colour(still, colour)
    wait_for_colour(moving, "traffic")

    def opens_a_hot_region():
        with Client(playground[1].redis_port) as client:
            client.pipeline([["GET", "user:00001"]] * 2000)
        if spots := still.evaluate(FIND_COLOUR, "hot-follower"):
            moving.click(position=spots[-1])
            page.wait_for_timeout(300)
        return page.locator(".facts").get_by_text("Hot").count()

    wait_until(opens_a_hot_region, "a red cell opens a hot region")


def test_a_split_and_a_transfer_by_keyboard_are_animated(playground, visit):
    api = Api(playground[1].http)
    page = visit(playground[1].http, "ring")
    # Notes each colour in which something has flown.
    page.evaluate("""() => {
      const { arc } = CanvasRenderingContext2D.prototype;
      window.flown = new Set();
      CanvasRenderingContext2D.prototype.arc = function (x, y, radius, ...rest) {
        if (radius === 5 && this.canvas.matches("canvas + canvas")) flown.add(this.fillStyle);
        arc.call(this, x, y, radius, ...rest);
      };
    }""")
    page.get_by_role("application").focus()
    page.keyboard.press("Home")
    expect(page.locator(".hub")).to_contain_text("Region 1")
    page.keyboard.press("ArrowRight")
    first = api.regions()[0]["id"]
    expect(page.locator(".hub")).to_contain_text(f"Region {first}")
    page.keyboard.press("Enter")

    def split():
        page.get_by_role("button", name="Split").press("Enter")
        expect(page.get_by_label("At key")).to_be_focused()
        page.keyboard.type(r"a\x00")
        page.keyboard.press("Enter")

    def transfer():
        page.get_by_role("button", name="Make leader").first.press("Enter")
        expect(page.get_by_role("button", name="Cancel")).to_be_focused()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")

    insist(page, split, f"split off from region {first}")
    expect(card(page, f"Region {first}")).to_contain_text(r"a\x00")
    expect(card(page, "Changes")).to_contain_text(f"split off from region {first}")
    expect(page.get_by_role("button", name="Split")).to_be_focused()
    insist(page, transfer, f"leads region {first}")
    expect(card(page, "Changes")).to_contain_text("moved its leader")
    wait_until(lambda: page.evaluate("flown.size") >= 2, "both have flown")


def test_nothing_is_done_until_it_is_confirmed(playground, visit):
    page = visit(playground[1].http, "expiry")
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    button = row(page, "Node 3").get_by_role("button", name="Reclaim now")
    button.click()
    confirm(page, "Cancel")
    button.click()
    page.keyboard.press("Escape")
    button.click()
    assert posts == []
    confirm(page, "Reclaim now")
    expect(page.get_by_role("status")).to_have_text("Node 3 has begun to reclaim.")
    assert [url.partition("/v1")[2] for url in posts] == ["/nodes/3/reclaim"]
    page.get_by_role("link", name="Overview").click()
    expect(card(page, "Log")).to_contain_text(re.compile(r"node 3\s*info\s*reclaiming all"))


def test_a_drain_moves_replicas_around_the_ring(playground, visit):
    ring, page = visit(playground[1].http, "ring"), visit(playground[1].http)
    expect(card(ring, "Busiest regions")).to_be_visible()
    wait_until(lambda: Api(playground[1].http).nodes()[4]["replicas"], "node 4 has replicas")
    row(card(page, "Nodes"), "Node 4").get_by_role("button", name="Drain").click()
    expect(page.get_by_role("dialog")).to_contain_text("Drain node 4?")
    confirm(page, "Drain")
    expect(card(ring, "Changes")).to_contain_text("left node 4")
    expect(row(card(page, "Nodes"), "Node 4")).to_contain_text("Removed")
    expect(ring.locator(".node")).to_have_count(3)


def test_with_a_node_down_the_rest_is_shown(playground, visit):
    page, orphan = visit(playground[2].http), visit(playground[1].http, "ring")
    expect(card(orphan, "Busiest regions")).to_be_visible()
    playground[1].kill()

    problem = page.get_by_role("listitem").filter(has_text="Node 1 is down")
    expect(problem.locator(".remedy")).to_contain_text("ebbkv node remove 1")
    expect(row(card(page, "Nodes"), "Node 1")).to_contain_text("Down")
    expect(row(card(page, "Nodes"), "Node 3")).to_contain_text(re.compile(r"iB free"))
    expect(card(page, "Log")).to_contain_text("without node 1")
    page.get_by_role("link", name="Expiry").click()
    expect(page.get_by_role("main")).to_contain_text("Without node 1")
    expect(tile(page, "Live")).to_have_text(SOME_BYTES)
    page.get_by_role("link", name="Ring").click()
    for colour in ("down", "absent", "leader"):
        wait_for_colour(page.locator("canvas").first, colour)

    elsewhere = orphan.get_by_role("alert").get_by_role("link", name="node 2")
    expect(elsewhere).to_have_attribute("href", f"http://{playground[2].http}/#/ring")
