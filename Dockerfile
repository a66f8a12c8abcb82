# docker build --tag ebbkv:0.1.0 .    See docs/containers.md.
FROM debian:12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl git
COPY . /src
RUN /src/dev install /opt/ebbkv

FROM debian:12-slim
# The health checks and the chart's scripts use curl.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates curl tzdata \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /var/lib/ebbkv --shell /usr/sbin/nologin ebbkv \
 && install -d -o ebbkv -g ebbkv -m 750 /var/lib/ebbkv /etc/ebbkv
COPY --from=build /opt/ebbkv /usr/local
USER 10001:10001
WORKDIR /var/lib/ebbkv
EXPOSE 6379 2379 20180
ENTRYPOINT ["ebbkv"]
CMD ["serve", "--data=/var/lib/ebbkv/data", "--password-file=/etc/ebbkv/password", \
     "--redis-addr=0.0.0.0:6379", "--http-addr=0.0.0.0:20180"]
