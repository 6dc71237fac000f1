FROM python:3.13-slim

COPY requirements/runtime.txt /tmp/
RUN python3 -m venv /opt/cadre-audit \
    && /opt/cadre-audit/bin/pip install --no-cache-dir --no-deps --requirement /tmp/runtime.txt

COPY pyproject.toml README.md LICENSE /tmp/source/
COPY bot /tmp/source/bot
# The base image ships without bytecode, which would triple the start-up time of every run.
RUN /opt/cadre-audit/bin/pip install --no-cache-dir --no-deps /tmp/source \
    && python3 -c "import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2)" \
    && rm -r /tmp/source /tmp/runtime.txt \
    && install -d -o 10001 -g 10001 /data

# A container Action must start as root. `serve` and `worker` drop to this user.
ENV CADRE_AUDIT_RUN_AS=10001:10001 \
    CADRE_AUDIT_DATABASE_URL=sqlite:////data/cadre-audit.db

# -I keeps files in the runner's workspace from shadowing imports.
ENTRYPOINT ["/opt/cadre-audit/bin/python", "-I", "-m", "cadre_audit"]
CMD ["action"]
