FROM python:3.12-slim

RUN --mount=type=bind,target=/source pip install --no-cache-dir /source \
    && useradd --create-home sepcat
USER sepcat
WORKDIR /home/sepcat

# Compile the kernels now, so that no container has to.
RUN sepcat demo && rm sepcat-demo.db

CMD ["sepcat", "worker"]
