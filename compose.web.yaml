# Adds a published site, as its visitors see it, to the stack:
#   WEB_BASE_URL=https://blog.example.com/ docker compose -f compose.yaml -f compose.web.yaml up
services:
  gateway:
    environment:
      HUB_SITES__WEB__URL: http://web:8090/mcp
      HUB_SITES__WEB__TOKEN: ${SITE_TOKEN:-}
    depends_on:
      web: { condition: service_healthy }

  web:
    extends: { file: compose.yaml, service: docs } # For its image, user, limits and health check.
    command: [hex-site-hub, site, web, --http, --host, 0.0.0.0, --allow-anonymous]
    environment: !override
      HUB_DATA_DIR: /data
      HUB_API_KEYS: ${SITE_TOKEN:-}
      HUB_HTTP__ALLOWED_HOSTS: web
      HUB_SITES__WEB__BASE_URL: ${WEB_BASE_URL:?set it to the site's address}
    volumes: !override ["web-index:/data"]

volumes:
  web-index:
