FROM bash:5
# Alpine keeps BusyBox's web server in a package of its own.
RUN command -v httpd || apk add --no-cache busybox-extras
RUN echo 'clerk:x:1500:1500::/tmp:/bin/sh' >>/etc/passwd && mkdir -p /app/site && chown -R 1500:1500 /app
WORKDIR /app
