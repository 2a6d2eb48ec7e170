"""How an event loop's time goes to its tasks. runtimes/ has the other versions, and dask."""
import json

from pytest import approx

from harness import ANALYZE, PYTHON, by
from stacks import samples


def record(lab, text, **options):
    script = lab.write("job.py", f"import asyncio, socket, threading, time\n{text}\n"
                                 "asyncio.run(main())\n")
    return lab.record("--stacks", PYTHON, script, **options)


def tasks(lab, clock, *more):
    return by("function", lab.rows("hot", "--by", "task", "--clock", clock, *more))


def test_an_awaited_sleep_is_a_sleep_in_its_coroutine(lab):
    record(lab, """
async def slow_fetch():
    await asyncio.sleep(1.2)
async def main():
    await slow_fetch()""")
    first = lab.rows("hot", "--clock", "wait")[0]
    assert (first["function"], first["reason"]) == ("slow_fetch", "sleep")
    assert first["self_s"] == approx(1.2, abs=0.25)
    why = " ".join(lab.analyze("why").split())
    assert "in slow_fetch (job.py:4)" in why
    finding = by("code", lab.ask("report")["findings"])["sleeping"]
    assert "slow_fetch (job.py:4)" in finding["message"]
    assert "--own cannot" in lab.refusal(ANALYZE, "hot", "--by", "task", "--own")


def test_thousands_of_tasks_divide_one_thread(lab):
    run = record(lab, """
async def many():
    await asyncio.sleep(0.7)
async def few():
    await asyncio.sleep(0.7)
async def main():
    await asyncio.gather(*(few() if i % 4 == 0 else many() for i in range(2000)))""")
    assert sum(sample.seconds for sample in samples(run.path)) < run.metrics["wall_s"] + 0.1
    rows = tasks(lab, "wait")
    assert rows["many"]["self_s"] == approx(3 * rows["few"]["self_s"], rel=0.1)
    waited_s = rows["many"]["self_s"] + rows["few"]["self_s"]
    assert rows["few"]["suspended_s"] == approx(500 * waited_s, rel=0.3)
    assert rows["main"]["suspended_s"] == approx(waited_s, rel=0.1)
    assert rows["main"]["self_s"] < 0.1 * waited_s


def test_a_heartbeat_has_the_wakeups_but_not_the_wait(lab):
    record(lab, """
async def heartbeat():
    while True:
        await asyncio.sleep(0.03)
async def fetch(near):
    await asyncio.get_running_loop().sock_recv(near, 1)
async def main():
    near, far = socket.socketpair()
    near.setblocking(False)
    threading.Timer(0.8, far.send, [b"x"]).start()
    beating = asyncio.create_task(heartbeat())
    await asyncio.create_task(fetch(near), name="fetch /home/someone/data?key=hunter2hunter2")
""", env={"API_TOKEN": "hunter2hunter2"})
    rows = tasks(lab, "wait", "--all-threads")
    fetch = rows["fetch /home/someone/data?key=REDACTED"]
    assert fetch["self_s"] > 0.4 and fetch["where"] == "fetch (job.py:7)"
    assert rows["heartbeat"]["self_s"] < 0.05
    assert rows["heartbeat"]["suspended_s"] == approx(fetch["suspended_s"], rel=0.1)
    wakeups = {name: row["self_s"] for name, row in tasks(lab, "wakeups").items()}
    assert wakeups["heartbeat"] > 5 >= wakeups.get(fetch["function"], 0)
    anonymous = lab.analyze("export", "--as", "folded", "--clock", "wait", "--anonymize")
    assert "[task fetch" in anonymous and "someone" not in anonymous


def test_too_many_tasks_leave_the_wait_with_the_loop(lab):
    run = record(lab, """
async def main():
    event = asyncio.Event()
    waiting = [asyncio.create_task(event.wait()) for _ in range(10001)]
    await asyncio.sleep(0)
    await asyncio.sleep(0.3)
    event.set()""")
    assert "tasks-many" in run.warnings
    assert tasks(lab, "wait")["[not in a task]"]["self_s"] > 0.15


def test_speedscope_has_a_profile_for_each_thread(lab):
    lab.record("--stacks", PYTHON, "-c", """
import threading, time
def work(seconds):
    while time.thread_time() < seconds: sum(range(2000))
for i in (1, 2):
    threading.Thread(target=work, args=[0.2 * i], name=f"worker-{i}").start()""")
    whole, *threads = json.loads(lab.analyze("export", "--as", "speedscope"))["profiles"]
    assert [profile["name"].split()[0] for profile in threads[:2]] == ["worker-2", "worker-1"]
    assert [profile["endValue"] for profile in threads[:2]] == approx([0.4, 0.2], abs=0.09)
    assert sum(profile["endValue"] for profile in threads) <= whole["endValue"] + 1e-6
