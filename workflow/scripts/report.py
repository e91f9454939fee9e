"""Execute a notebook, and write what it shows as Markdown with figures, and as one HTML file."""

import base64
import json
import os
import re
import tempfile
from pathlib import Path

import mistune
import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from drn.files import write_text
from workflow.lib.job import start

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-size: 0.85rem; display: block; overflow-x: auto }
th, td { border-bottom: 1px solid #ddd; padding: 0.25rem 0.6rem; text-align: left }
img { max-width: 100% } pre { font-size: 0.8rem; white-space: pre-wrap }
"""

job = start()
os.environ["DRN_REPORT"] = json.dumps(dict(job.input.items()) | dict(job.params.items()))
notebook = nbformat.read(job.input.notebook, as_version=4)
with tempfile.TemporaryDirectory() as sockets:
    specs = KernelSpecManager(kernel_dirs=[])  # with nowhere to search, it finds this interpreter
    kernel = AsyncKernelManager(kernel_spec_manager=specs, transport="ipc", ip=f"{sockets}/kernel")
    client = NotebookClient(notebook, kernel, timeout=None, shutdown_kernel="immediate")
    client.execute(cleanup_kc=True)

markdown, figures = Path(job.output.markdown), Path(job.output.figures)
figures.mkdir(parents=True, exist_ok=True)
blocks, embedded = [], {}
for cell in notebook.cells:
    if cell.cell_type == "markdown":
        blocks.append(cell.source)
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        if "image/png" in data:
            file = figures / f"{output.metadata['name']}.png"
            file.write_bytes(base64.b64decode(data["image/png"]))
            link = Path(os.path.relpath(file, markdown.parent)).as_posix()
            embedded[link] = f"data:image/png;base64,{data['image/png']}"
            blocks.append(
                f"![{output.metadata['caption']}]({link})\n\n*{output.metadata['caption']}*"
            )
        elif "text/markdown" in data:
            blocks.append(data["text/markdown"])
        else:
            print(output.get("text", ""))
text = "\n\n".join(blocks) + "\n"
body = str(mistune.create_markdown(escape=False, plugins=["table"])(text))
body = re.sub(r'<img src="([^"]+)"', lambda found: f'<img src="{embedded[found[1]]}"', body)
made = {"README", "zheng", "shi", *(page.stem for page in markdown.parent.glob("*.html"))}
body = re.sub(f'href="({"|".join(made)}).md"', r'href="\1.html"', body)
title = mistune.escape(text.partition("\n")[0].lstrip("# "))
head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
head += f"<title>{title}</title><style>{STYLE}</style>"
write_text(job.output.html, f'<!doctype html>\n<html lang="en">{head}\n{body}</html>\n')
write_text(markdown, text)
