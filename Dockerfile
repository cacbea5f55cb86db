FROM python:3.12-slim
# Such as: --build-arg EXTRAS=documents,search,web
ARG EXTRAS=web
COPY . /src
RUN pip install --no-cache-dir "/src[$EXTRAS]" && rm -r /src && useradd --create-home --home-dir /data ringcrawl
USER ringcrawl
WORKDIR /data
VOLUME /data
ENV RINGCRAWL_DATA=/data/node
EXPOSE 7401
ENTRYPOINT ["ringcrawl"]
CMD ["node"]
