# The full stack, with made-up content. Run `docker compose up`, then connect to http://127.0.0.1:8090/mcp.
# The ${VARIABLES} swap in your own sources: see docs/deployment.md.
name: hex-site-hub

x-hub: &hub
  image: hex-site-hub:local
  pull_policy: never # The gateway service builds it.
  user: "10001:10001"
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - |
        from http.client import HTTPConnection
        connection = HTTPConnection("127.0.0.1:8090")
        connection.request("GET", "/healthz")
        assert connection.getresponse().status == 200
    interval: 5s
    timeout: 5s
    start_period: 60s

x-site-environment: &site-environment
  HUB_DATA_DIR: /data
  HUB_API_KEYS: ${SITE_TOKEN:-}

services:
  gateway:
    <<: *hub
    build: .
    pull_policy: build
    command: [hex-site-hub, serve, --http, --host, 0.0.0.0, --allow-anonymous]
    ports: ["127.0.0.1:8090:8090"]
    environment:
      HUB_DATA_DIR: /tmp/hub # It keeps no index.
      HUB_API_KEYS: ${HUB_API_KEYS:-}
      HUB_HTTP__ALLOWED_HOSTS: gateway
      HUB_HTTP__DIRECT_ONLY: "true" # The port is published on loopback alone. Behind a proxy, it needs a key.
      HUB_HTTP__PUBLIC_URL: ${PUBLIC_URL:-}
      REDIS_URL: redis://redis:6379/0
      HUB_SITES__BLOG__URL: http://blog:8090/mcp
      HUB_SITES__BLOG__TOKEN: ${SITE_TOKEN:-}
      HUB_SITES__DOCS__URL: http://docs:8090/mcp
      HUB_SITES__DOCS__TOKEN: ${SITE_TOKEN:-}
      HUB_SITES__QA__URL: http://qa:8090/mcp
      HUB_SITES__QA__TOKEN: ${SITE_TOKEN:-}
      HUB_SITES__RES__URL: http://res:8090/mcp
      HUB_SITES__RES__TOKEN: ${SITE_TOKEN:-}
      HUB_SITES__WEEKLY__URL: http://weekly:8090/mcp
      HUB_SITES__WEEKLY__TOKEN: ${SITE_TOKEN:-}
      HUB_SITES__GALLERY__URL: http://gallery:8090/mcp
      HUB_SITES__GALLERY__TOKEN: ${SITE_TOKEN:-}
    depends_on:
      blog: &healthy { condition: service_healthy }
      docs: *healthy
      qa: *healthy
      res: *healthy
      weekly: *healthy
      gallery: *healthy
      redis: *healthy

  blog:
    <<: *hub
    command: [hex-site-hub, site, blog, --http, --host, 0.0.0.0, --allow-anonymous]
    environment:
      <<: *site-environment
      HUB_HTTP__ALLOWED_HOSTS: blog
      HUB_ONLY: blog # MYSQL_DSN turns on two sites.
      MYSQL_DSN: ${MYSQL_DSN:-mysql://reader:reader@mysql:3306/sites}
    volumes: ["blog-index:/data"]
    depends_on:
      mysql: *healthy

  docs:
    <<: *hub
    command: [hex-site-hub, site, docs, --http, --host, 0.0.0.0, --allow-anonymous]
    environment:
      <<: *site-environment
      HUB_HTTP__ALLOWED_HOSTS: docs
      DOCS_PATH: /content
      DOCS_BASE_URL: ${DOCS_BASE_URL:-https://docs.example.com/}
    volumes:
      - docs-index:/data
      - ${DOCS_DIR:-./servers/docs/sitehub_docs/demo}:/content:ro

  qa:
    <<: *hub
    command: [hex-site-hub, site, qa, --http, --host, 0.0.0.0, --allow-anonymous]
    environment:
      <<: *site-environment
      HUB_HTTP__ALLOWED_HOSTS: qa
      POSTGRES_DSN: ${POSTGRES_DSN:-postgresql://reader:reader@postgres:5432/forum}
    volumes: ["qa-index:/data"]
    depends_on:
      postgres: *healthy

  res:
    <<: *hub
    command: [hex-site-hub, site, res, --http, --host, 0.0.0.0, --allow-anonymous]
    environment:
      <<: *site-environment
      HUB_HTTP__ALLOWED_HOSTS: res
      RES_INDEX: /content/${RES_FILE:-demo.json}
      HUB_SITES__RES__STORAGE__PUBLIC_BASE: ${RES_BASE_URL-https://downloads.example.com/}
    volumes:
      - res-index:/data
      # The folder, because a mount of one file misses an editor's save by renaming.
      - ${RES_DIR:-./servers/res/sitehub_res}:/content:ro

  weekly:
    <<: *hub
    command: [hex-site-hub, site, weekly, --http, --host, 0.0.0.0, --allow-anonymous]
    environment:
      <<: *site-environment
      HUB_HTTP__ALLOWED_HOSTS: weekly
      WEEKLY_PATH: /content
      WEEKLY_BASE_URL: ${WEEKLY_BASE_URL:-https://weekly.example.com/}
    volumes:
      - weekly-index:/data
      - ${WEEKLY_DIR:-./servers/weekly/sitehub_weekly/demo}:/content:ro

  gallery:
    <<: *hub
    command: [hex-site-hub, site, gallery, --http, --host, 0.0.0.0, --allow-anonymous]
    environment:
      <<: *site-environment
      HUB_HTTP__ALLOWED_HOSTS: gallery
      HUB_ONLY: gallery
      MYSQL_DSN: ${MYSQL_DSN:-mysql://reader:reader@mysql:3306/sites}
    volumes: ["gallery-index:/data"]
    depends_on:
      mysql: *healthy

  mysql:
    image: mysql:8.4
    restart: unless-stopped
    environment:
      MYSQL_DATABASE: sites
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
    volumes:
      - mysql-data:/var/lib/mysql
      - ./servers/blog/sitehub_blog/demo.sql:/docker-entrypoint-initdb.d/1-blog.sql:ro
      - ./servers/gallery/sitehub_gallery/demo.sql:/docker-entrypoint-initdb.d/2-gallery.sql:ro
      - ./deploy/seed/mysql-reader.sql:/docker-entrypoint-initdb.d/3-reader.sql:ro
    healthcheck:
      # Over TCP, which stays closed until the seed has run.
      test: [CMD, mysql, --host=127.0.0.1, --user=reader, --password=reader, --execute=SELECT 1, sites]
      interval: 5s
      start_period: 180s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_DB: forum
      POSTGRES_PASSWORD: demo-only # The port is not published.
    volumes:
      - postgres-data:/var/lib/postgresql/data
      - ./servers/qa/sitehub_qa/demo.sql:/docker-entrypoint-initdb.d/1-qa.sql:ro
      - ./deploy/seed/postgres-reader.sql:/docker-entrypoint-initdb.d/2-reader.sql:ro
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=reader, --dbname=forum]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, "", --maxmemory, 128mb, --maxmemory-policy, allkeys-lru]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  blog-index:
  docs-index:
  qa-index:
  res-index:
  weekly-index:
  gallery-index:
  mysql-data:
  postgres-data:
