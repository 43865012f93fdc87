"""Usage: extract_tutorial.py PAGE

Saves a tutorial's files, each named by its first line, and prints its `sh` blocks as one script.
Its `bash` blocks download something, so a test supplies a stand-in for that.
"""

import re
import sys
from pathlib import Path

print("set -e")
page = Path(sys.argv[1]).read_text()
for language, text in re.findall(r"^```(\w*)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
    if language == "sh":
        print(text)
    elif named := re.match(r"(?:#|//) (\w+\.\w+)\n", text):
        Path(named[1]).write_text(text)
