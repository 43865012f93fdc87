"""Sends a signal to a command as soon as it has reported an epoch."""

import signal
import subprocess
import sys

number = signal.Signals["SIG" + sys.argv[1]]
process = subprocess.Popen(sys.argv[2:], stderr=subprocess.PIPE, text=True)
assert process.stderr.readline().startswith("epoch")
process.send_signal(number)
print(process.stderr.read())
assert process.wait() == -number
