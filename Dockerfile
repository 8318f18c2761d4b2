# An image for `drawbridge install --via docker:NAME`. docs/gateway.md shows how to build and run it.
ARG BASE=debian:stable-slim
FROM ${BASE}
COPY bin/ /usr/local/bin/
ENV PATH=/usr/local/bin:/usr/bin:/bin HOME=/home/drawbridge
WORKDIR /work
# It waits on its input, and so keeps a container that is run with -i alive.
CMD ["drawbridge", "serve", "--bridges", "filesystem"]
